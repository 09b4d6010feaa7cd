"""One image file to pixels, where Pillow can give them faithfully."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import TiffImageFile

# Pillow recognises these formats, but they hold no picture that it could read.
_NO_PICTURES = {"BUFR", "GRIB", "HDF5", "MPEG"}
# Of these Pillow reads at most the preview.
_RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
# Pictures that Pillow may lack a reader for.
_OTHER_SUFFIXES = {".avif", ".dcm", ".heic", ".heif", ".jxl"}
# Their further frames are previews or layers of the first.
_ONE_PICTURE_FORMATS = {"MPO", "PSD"}
_DEEP_FORMATS = {"JPEG2000", "PNG", "PPM", "TIFF"}
_WHITE_IS_ZERO, _SIGNED = 0, 2  # values of TIFF tags
_DEEP_WHITE = 2**16 - 1
_READ_ERRORS = (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError)


class Picture(NamedTuple):
    pixels: np.ndarray
    bits: int
    has_more_frames: bool


class PictureReader:
    """Reads files upright, on white, and stretched to `size`, which is (width, height)."""

    def __init__(self, size: tuple[int, int], grey: bool) -> None:
        self._size = size
        self._grey = grey
        suffixes = Image.registered_extensions()  # this also loads all of Pillow's readers
        self._formats = [name for name in Image.ID if name not in _NO_PICTURES]
        self._suffixes = {suffix for suffix in suffixes if suffixes[suffix] in self._formats}
        self._suffixes |= _OTHER_SUFFIXES

    def __call__(self, file: Path) -> Picture | None:
        """Return None for a file that is no image."""
        try:
            return self._read(file)
        except _READ_ERRORS as error:
            cause = str(error)
            if isinstance(error, UnidentifiedImageError):
                cause = "it is damaged, or of a kind that Pillow has no reader for"
            raise ValueError(f"{file} cannot be read: {cause}. Convert or remove it.") from error

    def _read(self, file: Path) -> Picture | None:
        if file.suffix.lower() in _RAW_SUFFIXES:
            raise ValueError("it is a camera's raw file")
        # Given a path, Pillow maps the file, and then scrambles a TIFF that lies on its side.
        with file.open("rb") as stream:
            try:
                image = Image.open(stream, formats=self._formats)
            except (OSError, ValueError):
                if file.suffix.lower() in self._suffixes:
                    raise
                return None
            bits = _stored_bits(image)
            _check_faithful(image, bits)
            animated = getattr(image, "is_animated", False)
            ImageOps.exif_transpose(image, in_place=True)
            pixels = self._deep_pixels(image) if bits > 8 else self._pixels(image)
        return Picture(pixels, bits, animated and image.format not in _ONE_PICTURE_FORMATS)

    def _pixels(self, image: Image.Image) -> np.ndarray:
        grey = self._grey or image.mode in ("1", "L", "LA")
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return self._resized(image.convert("L" if grey else "RGB"))

    def _deep_pixels(self, image: Image.Image) -> np.ndarray:
        # Pillow's own conversions would clip everything above 255 to white.
        values = np.asarray(image)
        if values.min() < 0 or values.max() > _DEEP_WHITE:
            raise ValueError(
                f"its values run from {values.min()} to {values.max()}, "
                f"and only 0 to {_DEEP_WHITE} can be kept"
            )
        if "transparency" in image.info:
            values = np.where(values == image.info["transparency"], _DEEP_WHITE, values)
        return self._resized(Image.fromarray(values.astype(np.float32))).round().astype(np.uint16)

    def _resized(self, image: Image.Image) -> np.ndarray:
        return np.asarray(image.resize(self._size, Image.Resampling.BILINEAR))


def _stored_bits(image: ImageFile) -> int:
    """Return the bits a channel of an image not yet loaded, counted as 8 at least, 16 at most."""
    if isinstance(image, TiffImageFile):
        return int(np.clip(np.max(image.tag_v2.get(ExifTags.Base.BitsPerSample, 1)), 8, 16))
    if image.mode.startswith("I"):
        return 16
    # For deep colour the mode says 8 bits, and only the arguments for the decoder tell.
    if image.format in ("PNG", "SGI"):
        decoder, _, _, arguments = image.tile[0]
        return 16 if decoder == "SGI16" or ";16" in str(arguments) else 8
    if image.format == "PPM":
        _, _, _, arguments = image.tile[0]
        # One of the arguments is the largest value that the file may hold.
        if isinstance(arguments, tuple) and any(isinstance(n, int) and n > 255 for n in arguments):
            return 16
    return 8


def _check_faithful(image: ImageFile, bits: int) -> None:
    if image.mode == "F":
        raise ValueError("it holds floating-point values, whose scale is unknown")
    if bits > 8 and image.format not in _DEEP_FORMATS:
        raise ValueError(f"more than 8 bits are read from {sorted(_DEEP_FORMATS)} only")
    if bits > 8 and not image.mode.startswith("I"):
        raise ValueError(f"it has {bits}-bit colour or alpha, of which Pillow keeps only 8 bits")
    if isinstance(image, TiffImageFile):
        tags = image.tag_v2
        if bits > 8 and tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
            raise ValueError(f"it stores white as 0, which Pillow ignores at {bits} bits")
        if bits == 8 and _SIGNED in tags.get(ExifTags.Base.SampleFormat, ()):
            raise ValueError("it holds signed bytes, which Pillow reads as unsigned")
