"""Does what `openenv push` does, but copies to the given folder and uploads nothing."""

import sys
from pathlib import Path

from openenv.cli.commands import push

source = Path.cwd()
name, _ = push._validate_openenv_directory(source)
ignored = push._load_ignore_patterns(source, None)
push._prepare_staging_directory(source, name, Path(sys.argv[1]), ignored)
