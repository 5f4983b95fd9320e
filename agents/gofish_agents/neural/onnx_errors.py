"""What is wrong with bytes that were taken for an ONNX model, in words that lead to the cure."""

import re
from typing import Any

from gofish_env import Refusal

_ZIP_START = b"PK\x03\x04"
_TOO_NEW = re.compile(r"is till (opset \d+)|max supported (IR version:? \d+)")


def parse_model(model: bytes, name: str) -> Any:
    import onnx  # slow to import, and `master` does without it
    from google.protobuf.message import DecodeError

    try:
        return onnx.load_model_from_string(model)
    except DecodeError as error:
        raise Refusal(why_unreadable(model, name, error)) from None


def why_unreadable(model: bytes, name: str, error: Exception) -> str:
    """`error` is what onnx or onnxruntime raised on reading `model`."""
    is_zip = model.startswith(_ZIP_START)
    if is_zip and b"policy.pth" in model:
        return (
            f"{name} is a Stable-Baselines3 model, not a policy file: "
            "make one with gofish export MODEL.zip POLICY.onnx, or give gofish benchmark --trust."
        )
    if is_zip:
        return f"{name} is a zip archive or a torch file, not an ONNX model."
    if too_new := _TOO_NEW.search(str(error)):
        newest = (too_new[1] or too_new[2]).replace(":", "")
        return (
            f"{name} is of a newer ONNX than the installed onnxruntime, which reads up to "
            f"{newest}: upgrade onnxruntime, or export the model for {newest} or lower."
        )
    if "external data" in str(error).lower():
        return weights_elsewhere(name)
    detail = " ".join(str(error).split(" : ")[-1].split()).rstrip(".")
    return f"{name} is damaged or is not an ONNX model ({detail})."


def weights_elsewhere(name: str) -> str:
    return (
        f"{name} keeps its weights in another file (external data): "
        "give save_onnx the path of the exported model, with that file beside it."
    )


def has_external_data(message: Any) -> bool:
    """Whether any tensor of a ModelProto, in any node, subgraph or function, lies in a file."""
    if message.DESCRIPTOR.name == "TensorProto":
        return message.data_location == message.EXTERNAL
    fields = (value for field, value in message.ListFields() if field.message_type is not None)
    parts = ([value] if hasattr(value, "ListFields") else value for value in fields)
    return any(has_external_data(part) for some in parts for part in some)
