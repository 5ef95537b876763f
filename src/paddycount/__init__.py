"""Count rice panicles in drone photos and orthomosaics."""

__version__ = "0.1.0"
