#!/usr/bin/env python
from fable_site.cli import main

if __name__ == "__main__":
    main()
