// Reads the tensors of a checkpoint bundle: an index, and shards that hold the elements.
#ifndef INGOT_IMPORT_TENSORFLOW_CHECKPOINT_H
#define INGOT_IMPORT_TENSORFLOW_CHECKPOINT_H

#include "import/tensorflow/graph.h"

typedef struct Checkpoint Checkpoint;

// `prefix` is relative to the folder of `model`.
Checkpoint *checkpoint_open(Session *session, const Source *model, const char *prefix);

// Its checksums are left for `checkpoint_verify`, since much of a checkpoint may serve only training.
typedef struct StoredTensor {
    TfTensor tensor;
    const Checkpoint *checkpoint;
    const char *key;
    ARRAY(struct Extent) unverified;
} StoredTensor;

// `slice` is empty for the whole tensor, or names a part as RestoreV2 does: the whole shape, then each axis's start and
// length, as in `10 4 5,5:-`. The elements stay in the mapped shard unless they must be put together from several
// parts. Null for a type whose elements have no fixed size. `key` must outlive the result.
StoredTensor *checkpoint_tensor(Checkpoint *checkpoint, const char *key, const char *slice);
// Refuses a tensor whose bytes are not those that were saved. Only the first call reads them.
void checkpoint_verify(StoredTensor *stored);

#endif
