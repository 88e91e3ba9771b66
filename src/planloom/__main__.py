import sys

from planloom.cli import main

sys.exit(main())
