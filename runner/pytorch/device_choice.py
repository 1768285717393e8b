"""Which of a machine's devices a run uses, and what the user is told of the others."""

from collections.abc import Mapping

from runner.pytorch.machine import Machine
from runner.support.console import note
from runner.support.errors import UserError


def note_limits_of_masks(machine: Machine, variables: Mapping[str, str], *, cpu_only: bool) -> None:
    """Say so if the tests will see devices that torchgate would rather hide from them."""
    platform, visible = machine.platform, len(machine.devices.visible)
    if cpu_only and visible:
        note(f"torchgate cannot hide the {platform.name} device, so some tests may still use it")
    elif visible > 1 and platform.masks and not platform.masks.pin([0], visible, variables):
        names = [name for name in platform.masks if name in variables] or [platform.masks.own]
        note(
            f"torchgate cannot give each {platform.name} device a worker of its own; to allow "
            f"that, make {names[0]} one list with a number for each device"
        )


def choose_devices(
    machine: Machine, arch: str | None, variables: Mapping[str, str]
) -> tuple[list[int], dict[str, str]]:
    """The indices of the devices that the tests get, and the mask that hides any others."""
    used, visible = machine.devices_to_use(arch), list(range(len(machine.devices.visible)))
    if used in ([], visible):
        return used, {}
    others = ", ".join(machine.describe(index) for index in visible if index not in used)
    if mask := machine.platform.masks.pin(used, len(visible), variables):
        [(name, value)] = mask.items()
        note(f"leaving out device {others}, with {name}={value}; set {name} to choose others")
        return used, mask
    note(f"device {others} differs from the others, and torchgate knows no mask that hides it")
    return used + [index for index in visible if index not in used], {}


def no_device(machine: Machine) -> UserError:
    devices = machine.devices
    errors = filter(None, [devices.error, *(device.error for device in devices.visible)])
    why = f" ({error})" if (error := next(errors, "")) else ""
    return UserError(
        f"torch {machine.torch.torch} is built for {machine.platform.name} but finds no such "
        f"device{why}; check the driver and any *_VISIBLE_DEVICES mask, "
        "or pass --fact platform=cpu to test the CPU"
    )
