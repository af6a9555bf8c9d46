import sys

from rowrelay.cli import main

sys.exit(main())
