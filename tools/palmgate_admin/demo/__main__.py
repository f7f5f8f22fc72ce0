"""`python -m palmgate_admin.demo FOLDER [CAMERA]`, which is how `palmgate demo` starts it."""

import sys
from pathlib import Path

from palmgate.model.errors import PalmgateError


def main(folder: str, camera: str | None = None) -> None:
    from palmgate_admin.demo.story import play_story
    from palmgate_admin.demo.webcam import play_webcam

    if camera is None:
        play_story(Path(folder))
    else:
        play_webcam(Path(folder), int(camera))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except PalmgateError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(1)
