"""Messages for standard error."""

import sys


def tell(message: object) -> None:
    """One paragraph, with control characters spelt out."""
    from cljax.text import printable  # NumPy stays out of `cljax --help`

    print(printable(str(message).replace("\n", " ")), file=sys.stderr, flush=True)
