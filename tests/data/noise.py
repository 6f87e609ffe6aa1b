"""Images that do not compress."""

import random

from PIL import Image


def noise(side):
    return Image.frombytes("RGB", (side, side), random.Random(0).randbytes(3 * side * side))
