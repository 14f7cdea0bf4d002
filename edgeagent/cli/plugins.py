def plugins() -> None:
    """List the installed detectors, what each needs, and its options."""
    import inspect

    import msgspec

    from edgeagent.api import torch_installed
    from edgeagent.registry import DEFAULT_DETECTOR, detectors

    torch = "installed" if torch_installed() else "not installed"
    print(f"auto\n  The default; it uses {DEFAULT_DETECTOR}.")
    for name, detector in sorted(detectors().items()):
        summary = inspect.cleandoc(detector.__doc__ or "No description.").partition("\n")[0]
        model = f"a model (--model); making one takes the `train` extra ({torch})"
        print(f"{name}\n  {summary}\n  needs: {model if detector.trained else 'nothing'}")
        if options := msgspec.structs.fields(detector.options_type):
            print("  options:", *(f"{option.name}={_shown(option.default)}" for option in options))


def _shown(default: object) -> str:
    return (
        {None: "null", True: "true", False: "false"}[default]
        if isinstance(default, bool | None)
        else str(default)
    )
