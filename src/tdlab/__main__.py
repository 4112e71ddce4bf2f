"""`python -m tdlab`."""

from tdlab.cli import main

if __name__ == "__main__":
    main()
