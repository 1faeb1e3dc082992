"""--threads: the command's own threads, and an object whose tasks a C program runs on pthreads."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support import assert_close, ingot, make_model, node, run_model, run_onnxruntime
from toolchain import TOOLCHAINS

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, dtype=np.float32)


def convolutions():
    nodes = [node("Conv", "x a", "b", pads=[1, 1, 1, 1]), node("Relu", "b", "c")]
    nodes += [node("MaxPool", "c", "d", kernel_shape=[3, 3], strides=[2, 2]), node("Conv", "d e", strides=[2, 2])]
    inputs = {"x": normal(1, 32, 29, 31)}
    return make_model(nodes, inputs, {"a": normal(70, 32, 3, 3), "e": normal(1000, 70, 3, 3)}), inputs


def product_in_a_loop():
    state = [
        [helper.make_tensor_value_info(f"go_{side}", TensorProto.BOOL, []), helper.make_empty_tensor_value_info(side)]
        for side in ("old", "new")
    ]
    nodes = [node("Identity", "go_old", "go_new"), node("MatMul", "old w", "p"), node("Softmax", "p", "new")]
    body = helper.make_graph(
        nodes, "body", [helper.make_tensor_value_info("i", TensorProto.INT64, []), *state[0]], state[1]
    )
    inputs = {"x": normal(101, 200), "n": np.array(3)}
    return make_model([node("Loop", ["n", "", "x"], body=body)], inputs, {"w": normal(200, 200)}), inputs


@pytest.mark.parametrize("make", [convolutions, product_in_a_loop])
def test_every_count_gives_the_same_bits(make, tmp_path):
    model, inputs = make()
    onnx.save(model, tmp_path / "model.onnx")
    assert (
        "call_indirect"
        in ingot("opt", tmp_path / "model.onnx", "--threads", 2, "--until", "generate-kernels", "--omit-weights").stdout
    )
    alone = run_model(model, inputs)
    assert_close(alone, run_onnxruntime(model, inputs))
    for threads in (2, 3, 8):
        assert run_model(model, inputs, "--threads", threads)["y"].tobytes() == alone["y"].tobytes()


def test_small_kernels_stay_on_one_thread(tmp_path):
    onnx.save(make_model([node("MatMul", "x w")], {"x": normal(4, 32)}, {"w": normal(32, 32)}), tmp_path / "model.onnx")
    text = ingot("opt", tmp_path / "model.onnx", "--threads", 8, "--until", "generate-kernels").stdout
    assert "run_parallel" in text
    assert "call_indirect" not in text


@pytest.mark.parametrize("count", ["0", "-1", "two", "1025", "4294967298"])
def test_a_wrong_count(count):
    assert "threads" in ingot("info", "model.onnx", "--threads", count, status=2).stderr


PROGRAM = """
#include "net.h"
#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef struct Job {
    net_task *task;
    void *argument;
    size_t index;
} Job;

static void *work(void *job) {
    ((Job *)job)->task(((Job *)job)->argument, ((Job *)job)->index);
    return NULL;
}

static void start_threads(void *pool, void (*task)(void *, size_t), void *argument, size_t range, uint32_t flags) {
    pthread_t threads[3];
    Job jobs[3];
    *(size_t *)pool += range + flags;
    for (size_t i = range; i--;) {
        jobs[i] = (Job){task, argument, i};
        pthread_create(&threads[i], NULL, work, &jobs[i]);
    }
    for (size_t i = 0; i < range; i++) pthread_join(threads[i], NULL);
}

int main(void) {
    static net_context context;
    static int64_t ids[NET_RUN_N2000_POOL_COUNT];
    static float y[3][NET_RUN_N2000_Y_COUNT];
    size_t tasks = 0;
    for (int i = 0; i < NET_RUN_N2000_POOL_COUNT; i++) ids[i] = i % 50;
    int status = net_init(&context) | net_run_n2000(&context, ids, y[0]);
    status |= net_run_n2000_parallel(&context, start_threads, &tasks, ids, y[1]);
    status |= net_run_n2000_parallel(&context, NULL, NULL, ids, y[2]);
    printf("%d %zu %d", status, tasks, memcmp(y[0], y[1], sizeof y[0]) || memcmp(y[0], y[2], sizeof y[0]));
    ids[1000] = 50;
    printf(" %d", net_run_n2000_parallel(&context, start_threads, &tasks, ids, y[1]));
    printf(" %d", net_run_n2000(&context, ids, y[0]));
    printf(" %d", net_run_n1_parallel(&context, start_threads, &tasks, ids, y[1]));
    printf(" %d", NET_STACK_BYTES > 0 && strstr(net_describe(), "net_run_n1_parallel"));
}
"""


@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_an_object_on_pthreads(tmp_path, toolchain):
    nodes = [node("Gather", "table pool", "x"), node("MatMul", "x w")]
    model = make_model(nodes, {}, {"table": normal(50, 256), "w": normal(256, 40)})
    model.graph.input.append(helper.make_tensor_value_info("pool", TensorProto.INT64, ["n"]))
    onnx.save(model, tmp_path / "net.onnx")
    flags = ["--dim", "n=1,2000", "--threads", 3, *toolchain.flags]
    ingot("build", tmp_path / "net.onnx", *flags, "-o", tmp_path / "net.o")
    (tmp_path / "main.c").write_text(PROGRAM)
    output = toolchain.link_and_run(tmp_path, "-Wall", "-Werror", "-pthread", tmp_path / "main.c", tmp_path / "net.o")
    assert output == "0 6 0 1 1 0 1"
