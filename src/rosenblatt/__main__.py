"""The `rosenblatt` command, which is also `python -m rosenblatt`."""


def main() -> None:
    try:
        from rosenblatt.cli import app

        app.main()
    except KeyboardInterrupt:  # before the program is ready for it
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
