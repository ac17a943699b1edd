"""`python -m rosenblatt` is the `rosenblatt` command."""

from rosenblatt.cli.app import main

main()
