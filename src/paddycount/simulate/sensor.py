"""What a camera makes of light: exposure, white balance, tone, blur, sharpening and noise."""

from dataclasses import dataclass

import cv2
import numpy as np

from paddycount.simulate.arrays import Array, Rng, blur, mix, normal, single


@dataclass(frozen=True)
class Sensor:
    white_balance: tuple[float, ...] = (1.0, 1.0, 1.0)
    contrast: float = 1.15
    saturation: float = 1.0
    haze: float = 0.0
    blur_px: float = 0.55
    sharpening: float = 0.4
    noise: float = 1.5  # of 255

    def develop(self, rng: Rng, exposed: Array) -> Array:
        """RGB bytes from linear light in which 1 is about white."""
        light = blur(exposed.clip(0) * single(self.white_balance), self.blur_px) + self.haze
        tone = light ** (0.5 * self.contrast)
        tone = 1.08 * tone / np.sqrt(np.sqrt(1 + np.square(tone * tone)))  # highlights roll off
        grey = cv2.cvtColor(tone, cv2.COLOR_RGB2GRAY)[..., None]
        tone = mix(grey, tone, self.saturation)
        tone += self.sharpening * (grey - blur(grey, 2.2 * self.blur_px)[..., None])
        levels = 255 * tone + self.noise * normal(rng, *grey.shape)
        return np.asarray(levels.clip(0, 255), np.uint8)


def random_sensor(rng: Rng, gsd_mm: float) -> Sensor:
    # Many images reach the network enlarged from a coarser original, and so look soft.
    enlarged = rng.random() < (0.45 if gsd_mm < 3 else 0.15)
    return Sensor(
        white_balance=tuple(np.exp(rng.normal(0, (0.07, 0.02, 0.13)))),
        contrast=rng.uniform(1.0, 1.5),
        saturation=rng.uniform(0.72, 1.08),
        haze=0.02 * rng.random() ** 6,
        blur_px=rng.uniform(0.65, 1.1) if enlarged else rng.uniform(0.25, 0.55),
        sharpening=rng.uniform(0.1, 1.0) * (1.4 if enlarged else 0.8),
        noise=rng.uniform(0.3, 2 if enlarged else 4),
    )


def metered(radiance: Array, level: float) -> float:
    """The gain that brings the image's typical brightness to `level`, from 0 to 1."""
    brightness = np.sqrt(radiance[::4, ::4].clip(0) @ single([0.3, 0.6, 0.1]))
    typical = 0.6 * brightness.mean() + 0.2 * np.percentile(brightness, 97)
    return float(level / max(typical, 1e-3)) ** 2
