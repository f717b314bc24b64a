"""The entry point."""


def main() -> None:
    from mailglean import cli  # not at the top: each worker process imports its parent's entry point again

    cli.main()


if __name__ == "__main__":
    main()
