"""Complex numbers as two real tensors, because Inductor generates no code for complex ones."""

from dataclasses import dataclass
from typing import Any

import torch


@dataclass
class Planar:
    real: Any
    imag: Any

    def __add__(self, other: "Planar") -> "Planar":
        return Planar(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Planar") -> "Planar":
        return Planar(self.real - other.real, self.imag - other.imag)

    def __neg__(self) -> "Planar":
        return Planar(-self.real, -self.imag)

    def __mul__(self, other: "Planar") -> "Planar":
        return Planar(
            self.real * other.real - self.imag * other.imag,
            self.real * other.imag + self.imag * other.real,
        )

    def __truediv__(self, other: "Planar") -> "Planar":
        return self * other.conj().scaled(1 / other.squared_modulus())

    def __getitem__(self, index: Any) -> "Planar":
        return Planar(self.real[index], self.imag[index])

    def squared_modulus(self) -> Any:
        return self.real * self.real + self.imag * self.imag

    def scaled(self, factor: Any) -> "Planar":
        """Not `*`, because Dynamo cannot trace an operator between an object and a tensor."""
        return Planar(self.real * factor, self.imag * factor)

    def conj(self) -> "Planar":
        return Planar(self.real, -self.imag)

    def sqrt(self) -> "Planar":
        half_angle = torch.atan2(self.imag, self.real) / 2
        return Planar(half_angle.cos(), half_angle.sin()).scaled(
            self.squared_modulus().sqrt().sqrt()
        )


torch.export.register_dataclass(Planar)
