"""Where downloaded and installed code is kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("VETMARK_CACHE") or platformdirs.user_cache_dir("vetmark")).absolute()
