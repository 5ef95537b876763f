"""How large report.html may grow. The same bounds limit the work of making its pictures."""

# Of base64, as the page holds them. The images' own pictures get what the plots and maps leave.
PICTURE_BYTES = 48_000_000
PLOT_BYTES = 36_000_000
MAP_BYTES = 6_000_000
MOST_IMAGE_BYTES = 32_000_000

# A canopy's JPEG takes a quarter of a byte for each pixel, and base64 a third more.
BYTES_PER_PIXEL = 0.33


def spread(count: int) -> list[int]:
    """0 to count − 1, ordered so that any first few are evenly spaced: 0, 4, 2, 6, 1, ..."""
    return sorted(range(count), key=lambda number: f"{number:032b}"[::-1])
