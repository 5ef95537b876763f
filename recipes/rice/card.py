"""What the shipped models' cards say, apart from the figures that the recipe measures."""

SUMMARIES = {
    "swift": "A network of plain convolutions that finds rice panicles from heading to ripening.",
    "cblp": "CBLP-YOLO11n, trained to find rice panicles from heading to ripening.",
}
DATA = [
    "Drone frames and panicle masks: Xiao et al. 2023, Comput. Electron. Agric. 207:107754; "
    "github.com/rooooolin/wsff. No licence stated; the authors ask users to cite the paper.",
    "Breeding plots through a season: Wang, Guo, Mu et al.; "
    "github.com/gfjiyue/Rice-phenology-identification-by-UAV. The repository is GPL-2.0.",
    "Boxes on windows of those two sets: model-labelled, by looking.",
    "Wheat heads, boxed by the Global Wheat consortium's people: David et al. 2020, "
    "doi:10.34133/2020/3521852. MIT according to the WILDS benchmark.",
    "Flowering Sagittaria among rice: by its content Ma et al. 2019, "
    "doi:10.6084/m9.figshare.7488830, through github.com/RadheTians/Rice-Crop-Insects-and-Weed-"
    "Dataset. Bleached leaves: Paddy Doctor (Petchiammal et al.), through github.com/dnth/"
    "huggingface-timm-mobile-blogpost. Both CC BY 4.0 according to third parties.",
    "Simulated canopies from paddycount.simulate.",
]
TERMS = (
    "paddycount's Apache-2.0 licence covers its code, and cannot speak for these sources. "
    "Get them from the addresses above to repeat the training with recipes/rice."
)
FIGURES_ON = (
    "Other fields: 17 model-labelled windows and 26 weedy paddies, from cameras that it never "
    "trained on. The rest: 22 model-labelled validation windows from the two training sources. "
    "Both were consulted in choosing the recipe. They measure agreement with those labels, not "
    "with counts made in a field."
)
FAILS = [
    "It counts visible panicles only; leaves hide others.",
    "In clumps of large drooping panicles, boxes split and merge them; the count is better than "
    "the boxes.",
    "It has seen real panicles from two sources only. Oblique views tend to count high.",
    "It misses many panicles that have only just emerged, or that lie flat along the leaves.",
    "Bleached straw and back-lit leaf tips give some false panicles. Wheat heads are counted too.",
]


def card(arch: str) -> dict[str, object]:
    return {"summary": SUMMARIES[arch], "fails": FAILS, "data": DATA, "terms": TERMS}
