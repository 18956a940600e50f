import sys

from spectask_tui.cli import main

sys.exit(main())
