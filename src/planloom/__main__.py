import sys

from planloom.errors import MissingExtra, naming_extras


def main() -> int | str:
    try:
        with naming_extras("The command line", "cli"):
            from planloom import cli
    except MissingExtra as error:
        return f"Error: {error}"
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
