"""Models that today's Keras, Keras 2 and TFLite converter export."""

import json
import os
import zipfile

import numpy as np
import pytest

import gapforge
from gapforge import GapforgeError
from support.reference import run_litert, run_tflite_micro
from support.source import assert_close, reference

pytestmark = [pytest.mark.xdist_group("tensorflow"), pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def tf():
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow

    return tensorflow


def cnn(layers, x):
    x = layers.ReLU(6.0)(layers.BatchNormalization()(layers.Conv2D(8, 3, 2, "same")(x)))
    y = layers.SeparableConv2D(8, 3, padding="same", dilation_rate=2, depth_multiplier=2)(x)
    gate = layers.Dense(8, "sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(y))
    x = layers.Add()([x, layers.Multiply()([y, gate])])
    x = layers.MaxPooling2D(3, 2, "same")(layers.ZeroPadding2D(((1, 0), (0, 2)))(x))
    return layers.Dense(5, "softmax")(layers.Dropout(0.5)(layers.Flatten()(x)))


def decoder(layers, x):
    y = layers.LeakyReLU(0.2)(layers.Conv2D(6, 2, 2)(x))
    a = layers.Conv2DTranspose(4, 3, 2, "same", activation="tanh")(y)
    b = layers.UpSampling2D(interpolation="bilinear")(y)
    c = layers.PReLU(shared_axes=[1, 2])(layers.UpSampling2D()(y))
    return layers.AveragePooling2D(3, 1, "same")(
        layers.Cropping2D(1)(layers.Concatenate()([a, b, c]))
    )


def sequence(layers, x):
    x = layers.Conv1D(6, 3, padding="causal", dilation_rate=2)(layers.Reshape((10, -1))(x))
    x = layers.Bidirectional(layers.LSTM(5, return_sequences=True))(layers.MaxPooling1D()(x))
    return layers.Dense(3, "selu")(layers.GRU(4)(x))


def transformer(layers, x):
    x = layers.Dense(8, "gelu")(layers.Reshape((10, -1))(x))
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))
    return layers.GlobalMaxPooling1D()(layers.Dense(6, "swish")(layers.Permute((2, 1))(x)))


def build(keras, body, batch=None):
    keras.utils.set_random_seed(0)
    x = keras.Input((10, 12, 3), batch_size=batch, name="image")
    model = keras.Model(x, body(keras.layers, x))
    random = np.random.default_rng(0)
    model.set_weights([w + random.uniform(0, 0.1, w.shape) for w in model.get_weights()])
    return model


SAMPLES = np.random.default_rng(1).uniform(-1, 1, (8, 1, 10, 12, 3)).astype(np.float32)
BODIES = [cnn, decoder, sequence, transformer]


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_keras_files_and_saved_models(tf, package, body, tmp_path):
    model = build(pytest.importorskip(package), body)
    paths = [tmp_path / "m.keras", tmp_path / "m.h5", tmp_path / "saved"]
    if (package, body) == ("keras", transformer):
        del paths[1]  # Keras 3 itself can't read such an .h5 back.
    for path in paths:
        model.export(str(path)) if path.name == "saved" else model.save(path)
        assert_close(reference(path, SAMPLES[0]), [model(SAMPLES[0])])


@pytest.mark.parametrize("body", BODIES)
def test_frozen_graphs(tf, body, tmp_path):
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = build(tf.keras, body)
    traced = tf.function(model).get_concrete_function(tf.TensorSpec([None, 10, 12, 3]))
    graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    (tmp_path / "m.pb").write_bytes(graph.SerializeToString())
    (tmp_path / "m.pbtxt").write_text(str(graph), "utf-8-sig", newline="\r\n")
    for name in "m.pb", "m.pbtxt":
        assert_close(
            reference(tmp_path / name, SAMPLES[0], output_nodes=["Identity"]), [model(SAMPLES[0])]
        )


@pytest.mark.parametrize(
    ("body", "batch"), [(cnn, None), (decoder, None), (sequence, 1), (transformer, None)]
)
@pytest.mark.parametrize("kind", ["float", "fp16", "int8"])
def test_converted_files(tf, body, batch, kind, tmp_path):
    if kind == "int8":
        # The converter's calibration crashes on a loop, and tflite-micro takes no open batch.
        body, batch = cnn if body is sequence else body, 1
    converter = tf.lite.TFLiteConverter.from_keras_model(build(tf.keras, body, batch))
    converter.optimizations = [tf.lite.Optimize.DEFAULT] * (kind != "float")
    if kind == "fp16":
        converter.target_spec.supported_types = [tf.float16]
    if kind == "int8":
        converter.representative_dataset = lambda: ([sample] for sample in SAMPLES)
    (path := tmp_path / "m.tflite").write_bytes(data := converter.convert())
    if kind == "int8" and body is cnn:
        np.testing.assert_equal(
            reference(path, SAMPLES[0]), run_tflite_micro(data, [SAMPLES[0]])[0]
        )
    else:
        # tflite-micro lacks some ops, and LiteRT rounds a fully connected layer otherwise.
        assert_close(
            reference(path, SAMPLES[0]),
            run_litert(data, [SAMPLES[0]]),
            0.05 if kind == "int8" else 1e-4,
        )


def test_cuts_at_keras_layers(tf, tmp_path):
    model = build(tf.keras, cnn)
    model.save(path := tmp_path / "m.keras")
    first, last = model.layers[1], model.layers[3]
    middle = first(SAMPLES[0]).numpy()
    outputs = reference(path, middle, input_nodes=[first.name], output_nodes=[last.name])
    assert_close(outputs, [last(model.layers[2](middle))])


@pytest.mark.parametrize("suffix", ["keras", "h5"])
def test_a_lambda_is_refused(tf, suffix, tmp_path):
    build(tf.keras, lambda layers, x: layers.Lambda(lambda t: t * 2, name="twice")(x)).save(
        path := tmp_path / f"m.{suffix}"
    )
    with pytest.raises(GapforgeError, match=r"layer 'twice' \(Lambda\) is Python code"):
        gapforge.load(path)


def test_a_class_of_another_package_is_refused(tmp_path):
    config = {"module": "my_layers", "class_name": "Mine", "config": {"name": "mine"}}
    with zipfile.ZipFile(path := tmp_path / "m.keras", "w") as archive:
        archive.writestr("metadata.json", '{"keras_version": "3.0"}')
        archive.writestr("config.json", json.dumps({"layers": [config]}))
    with pytest.raises(GapforgeError, match=r"layer 'mine' \(Mine\) is Python code"):
        gapforge.load(path)


def graph_file(tf, folder, function, shape=(2, 4, 6, 8)):
    """A TF1 graph of `function`, an input for it, and what TensorFlow makes of that."""
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            y = tf.identity(function(tf.compat.v1.placeholder(tf.float32, shape, "x")), "y")
            expected = tf.compat.v1.Session().run(y, {"x:0": x})
    finally:
        tf.compat.v1.enable_control_flow_v2()
    (path := folder / "g.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return path, x, expected


def nested_loops(tf, x):
    def inner(i, y):
        return i + 1, tf.while_loop(lambda j, _: j < i, lambda j, z: (j + 1, z * 0.5 + x), (0, y))[
            1
        ]

    return tf.while_loop(lambda i, _: i < 4, inner, (0, x))[1]


GRAPHS = {
    "slices": lambda tf, x: x[1, None, ..., ::-2, 1:-1][:, -1],
    "stack": lambda tf, x: tf.stack(tf.unstack(tf.reverse(x, [1, -1]), axis=2)[::2], -1),
    "split": lambda tf, x: tf.add_n(tf.split(tf.split(x, [1, -1], 2)[1], 2, -1)),
    "blocks": lambda tf, x: tf.nn.depth_to_space(tf.nn.space_to_depth(x, 2)[..., ::-1], 4),
    "batches": lambda tf, x: tf.batch_to_space(
        tf.space_to_batch(x, [3, 2], [[1, 1], [0, 2]]), [2, 3], [[1, 0], [0, 2]]
    ),
    "pads": lambda tf, x: tf.pad(
        tf.pad(x, [[0, 1]] * 4, "SYMMETRIC"), [[1, 0]] * 4, constant_values=-2.5
    ),
    "select": lambda tf, x: tf.compat.v1.where(x[:, 0, 0, 0] > 0, x, tf.fill(tf.shape(x), 2.0)),
    "gather": lambda tf, x: tf.gather(tf.tile(x, [1, 2, 1, 1]), tf.argmin(x[0, 0], -1), axis=1),
    "resize": lambda tf, x: tf.compat.v1.image.resize_bilinear(
        tf.image.resize(x, (7, 5), "nearest"), (3, 9), True
    ),
    "deconvolution": lambda tf, x: tf.nn.conv2d_transpose(
        x, np.float32(np.arange(144).reshape(3, 2, 3, 8)), (2, 10, 12, 3), 2, "VALID"
    ),
    "einsum": lambda tf, x: tf.einsum("...ab,cdab->...dc", x, x),
    "fake quant": lambda tf, x: tf.quantization.fake_quant_with_min_max_args(x, -1.1, 2, 4, True),
    "fake quant by channel": lambda tf, x: tf.quantization.fake_quant_with_min_max_vars_per_channel(
        x, -np.arange(8.0), [1.5] * 8
    ),
    "branch": lambda tf, x: (
        tf.cond(
            tf.compat.v1.placeholder_with_default(False, ()),
            lambda: tf.cumsum(x),
            lambda: tf.constant(3.0),
        )
        * x
    ),
    "nested loops": nested_loops,
    "scan": lambda tf, x: tf.scan(lambda a, b: tf.tanh(a + b), x[0]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_tf1_graphs(tf, name, tmp_path):
    path, x, expected = graph_file(tf, tmp_path, lambda x: GRAPHS[name](tf, x))
    assert_close(reference(path, x, output_nodes=["y"]), [expected])


def test_one_message_has_all_unsupported_ops_and_the_cuts(tf, tmp_path):
    def network(x):
        return tf.abs(
            tf.sinh(tf.cumsum(tf.cumsum(tf.nn.relu(x, "start"), name="a"), name="b"), "c")
        )

    path, x, _ = graph_file(tf, tmp_path, network)
    with pytest.raises(GapforgeError) as caught:
        gapforge.load(path)
    assert str(caught.value).splitlines()[1:] == [
        "  Cumsum, at node 'a', 'b'",
        "  Sinh, at node 'c'",
        "To end before them, add --output-node start",
        "To start after them, add --input-node c",
    ]
    assert_close(reference(path, x, input_nodes=["c"]), [np.abs(x)])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda nodes: nodes["m"].input.pop(), "it takes 2 inputs, not 1"),
        (lambda nodes: nodes["m"].input.__setitem__(1, "x"), "its axes must be constant"),
        (
            lambda nodes: nodes["m"].input.__setitem__(1, "half"),
            "axes must be int32 or int64, not float32",
        ),
        (lambda nodes: nodes["m"].input.__setitem__(0, "y"), "cycle"),
        (lambda nodes: nodes["m"].input.__setitem__(0, "lost"), "gives 'lost'"),
        (
            lambda nodes: setattr(nodes["x"].attr["shape"].shape.dim[1], "size", -1),
            "--input-shape x=",
        ),
        (
            lambda nodes: setattr(nodes["x"].attr["shape"].shape.dim[1], "size", 2**40),
            "past the limit",
        ),
    ],
)
def test_damaged_graphs(tf, damage, message, tmp_path):
    path, *_ = graph_file(
        tf, tmp_path, lambda x: tf.reduce_mean(x, 1, name="m") * tf.constant(0.5, name="half")
    )
    graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    damage({node.name: node for node in graph.node})
    path.write_bytes(graph.SerializeToString())
    with pytest.raises(GapforgeError, match=message):
        gapforge.load(path, output_nodes=["y"])


@pytest.mark.parametrize("name", ["m.pb", "m.pbtxt", "m.h5", "m.keras", "m.onnx", "saved_model.pb"])
@pytest.mark.parametrize("data", [b"", b"\x0a\xff\xff junk"])
def test_empty_and_junk_files(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(GapforgeError):
        gapforge.load(tmp_path / name)
