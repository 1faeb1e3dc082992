"""TensorFlow 1's fused recurrent cells."""

import numpy as np
from case import Case, floats, raw, weights

LSTM = {
    "w": weights(5, 8),
    "b": weights(8),
    **{name: weights(2, seed=i) for i, name in enumerate(("wci", "wcf", "wco"))},
}
GRU = {"w_ru": weights(5, 4), "w_c": weights(5, 2), "b_ru": weights(4), "b_c": weights(2)}
STATE = floats(2, 2, low=-6.0, high=6.0), floats(2, 2)


def lstm_cell(**options):
    return Case(
        lambda x, c, h: list(raw.LSTMBlockCell(x=x, cs_prev=c, h_prev=h, **LSTM, **options)), floats(2, 3), *STATE
    )


def lstm_sequence(op, length, with_gate=True, **options):
    """TensorFlow leaves the gates unset past the length."""

    def run(n, x, c, h):
        y = getattr(raw, op)(seq_len_max=n, x=x, cs_prev=c, h_prev=h, **LSTM, **options)
        return [y.cs, y.h, y.f[:length]] if with_gate else [y.cs, y.h]

    return Case(run, np.int64(length), floats(3, 2, 3), *STATE)


CASES = {
    "lstm_cell": lstm_cell(),
    "lstm_peepholes": lstm_cell(use_peephole=True, cell_clip=-1.0, forget_bias=0.5),
    "block_lstm": lstm_sequence("BlockLSTM", 2),
    "block_lstm_v2": lstm_sequence("BlockLSTMV2", 3, use_peephole=True),
    "lstm_states": lstm_sequence("BlockLSTM", 3, with_gate=False, use_peephole=True, cell_clip=-1.0),
    "gru_cell": Case(lambda x, h: list(raw.GRUBlockCell(x=x, h_prev=h, **GRU)), floats(2, 3), floats(2, 2)),
}
