"""Where a surface is seen from, and how it is lit. The projection is parallel, and keeps verticals vertical."""

from dataclasses import dataclass

import numpy as np

from prmlfig.numerics import Array

LIGHT = (-0.55, 0.35, 0.76)  # from the viewer's left, front and above


@dataclass(frozen=True)
class Camera:
    """Looks at the unit square, centred on the origin. Angles are in radians."""

    elevation: float
    azimuth: float

    @classmethod
    def from_degrees(cls, elevation: float, azimuth: float) -> Camera:
        return cls(*np.radians([np.clip(elevation, -89, 89), azimuth % 360]))

    @property
    def right(self) -> Array:
        return np.array([-np.sin(self.azimuth), np.cos(self.azimuth)])

    @property
    def near(self) -> Array:
        return np.array([np.cos(self.azimuth), np.sin(self.azimuth)])

    @property
    def lower(self) -> Array:
        """The way across the floor that leads down the picture."""
        return self.near * (-1 if self.elevation < 0 else 1)

    def project(self, floor: Array, z: Array | float) -> Array:
        return np.stack(
            [floor @ self.right, z * np.cos(self.elevation) - floor @ self.near * np.sin(self.elevation)], -1
        )

    def brightness(self, z: Array) -> Array:
        """From 0 to 1, by Lambert's law, for heights on a grid over the square."""
        dx, dy = np.gradient(z, 1 / (len(z) - 1))
        lx, ly = (float(part) for part in LIGHT[0] * self.right + LIGHT[1] * self.near)
        return np.asarray(0.5 + 0.5 * (LIGHT[2] - lx * dx - ly * dy) / np.sqrt(1 + dx * dx + dy * dy))
