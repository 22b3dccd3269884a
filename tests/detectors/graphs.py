"""Small ONNX models that find what is red, with each family's documented input and output."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save

FAMILIES = ("yolox", "decoded yolox", "yolov5", "yolov5 p6", "yolov8", "end to end")


def write_model(path, family, classes=2, names=None, side=128, shape=None, half=False, least=1):
    """The red patch, if it is `least` pixels wide, is of the last class and scores 0.81."""
    nodes, constants = [], []

    def op(kind, *inputs, **attributes):
        given = [each if isinstance(each, str) else constant(each) for each in inputs]
        nodes.append(helper.make_node(kind, given, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def constant(value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        constants.append(numpy_helper.from_array(array, f"c{len(constants)}"))
        return constants[-1].name

    def real(value):
        return op("Cast", value, to=TensorProto.FLOAT)

    is_yolox = "yolox" in family
    weights = np.array([-1.0, -1, 1] if is_yolox else [1.0, -1, -1]) / (255 if is_yolox else 1)
    first = op("Slice", real("images"), [0], [1], [0])
    redness = op("ReduceSum", op("Mul", first, weights.reshape(1, 3, 1, 1)), [1])
    # The upper limit refuses pixels of the wrong scale.
    red = real(op("And", op("Greater", redness, 0.3), op("Less", redness, 1.1)))
    core = op("Neg", op("MaxPool", op("Neg", red), kernel_shape=[least, least]))

    def ends(other_axis):
        line = op("Reshape", op("ReduceMax", core, axes=[other_axis]), [-1])
        low, high = (real(op("ArgMax", line, select_last_index=n)) for n in (0, 1))
        return low, op("Add", high, float(least))

    (left, right), (top, bottom) = ends(2), ends(3)
    seen = op("Reshape", op("ReduceMax", core), [1])
    low, high = op("Concat", left, top, axis=0), op("Concat", right, bottom, axis=0)
    middle, size = op("Div", op("Add", low, high), 2.0), op("Sub", high, low)
    last_class = np.eye(classes)[-1]
    cells = sum((side // stride) ** 2 for stride in (8, 16, 32, 64)[: 3 + ("p6" in family)])
    count = {"yolov5": 3 * cells, "yolov5 p6": 3 * cells, "end to end": 300}.get(family, cells)
    if family == "yolox":  # the last cell: of stride 32, in the bottom right
        middle = op("Sub", op("Div", middle, 32.0), side / 32 - 1)
        size = op("Log", op("Div", size, 32.0))
    row = {
        "yolov8": (middle, size, op("Mul", seen, 0.81 * last_class)),
        "end to end": (low, high, op("Mul", seen, 0.81), [classes - 1.0]),
    }.get(family, (middle, size, op("Mul", seen, 0.9), 0.9 * last_class))
    only_last = (np.arange(count) == count - 1).astype(float).reshape(1, -1, 1)
    output = op("Mul", op("Concat", *row, axis=0), only_last)
    output = op("Transpose", output, perm=[0, 2, 1]) if family == "yolov8" else output
    name, kind = (
        "output" if is_yolox else "output0",
        TensorProto.FLOAT16 if half else TensorProto.FLOAT,
    )
    nodes.append(helper.make_node("Cast", [output], [name], to=kind))
    graph = helper.make_graph(
        nodes,
        family,
        [helper.make_tensor_value_info("images", kind, shape or [1, 3, side, side])],
        [helper.make_tensor_value_info(name, kind, None)],
        constants,
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"imgsz": str([side, side])} | (names or {}))
    save(model, path)
    return str(path)


def named(*names):
    return {"names": str(dict(enumerate(names)))}
