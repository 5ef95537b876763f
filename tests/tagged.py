"""Small photos with the tags that drones write."""

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from paddycount.imagery.camera import camera_from_tags
from paddycount.imagery.photo import open_photo

AIR_2S = {"FocalLength": 8.4, "FocalLengthIn35mmFilm": 22}
DOWN = {"GimbalYawDegree": "+0.00", "GimbalPitchDegree": "-90.00", "GimbalRollDegree": "+0.00"}


def read_camera(path):
    return camera_from_tags(open_photo(path).tags)


def xmp_packet(tags, as_elements=False):
    """Names with no prefix are DJI's."""
    tags = {name if ":" in name else f"drone-dji:{name}": value for name, value in tags.items()}
    if as_elements:
        body = ">" + "".join(f"<{k}>{v}</{k}>" for k, v in tags.items())
    else:
        body = "".join(f' {k}="{v}"' for k, v in tags.items()) + ">"
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/"{body}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def write_tagged(
    path,
    size=(684, 456),
    *,
    model="FC3411",
    orientation=1,
    exif=AIR_2S,
    gps=None,
    as_elements=False,
    **xmp,
):
    """By default an Air 2S frame at one eighth of its size, looking down from 3 m."""
    tags = Image.Exif()
    tags.update({Base.Model: model, Base.Orientation: orientation})
    tags[IFD.Exif] = {Base[name]: value for name, value in exif.items()}
    if gps:
        tags[IFD.GPSInfo] = {GPS[name]: value for name, value in gps.items()}
    xmp = {k: v for k, v in (DOWN | {"RelativeAltitude": "+3.00"} | xmp).items() if v is not None}
    packet = xmp_packet(xmp, as_elements)
    if path.suffix == ".tif":
        tags[Base.XMLPacket] = packet
    Image.new("RGB", size, (60, 120, 40)).save(path, exif=tags.tobytes(), xmp=packet)
    return path
