"""The reader's picture readers, with the HEIC support that only the laptop needs."""

from pi_heif import register_heif_opener

from palmgate.vision.images import decode_image as decode_photo
from palmgate.vision.images import read_image as read_photo

__all__ = ["decode_photo", "read_photo"]

register_heif_opener()
