#include "import/tensorflow/checkpoint.h"

#include "base/integer.h"
#include "import/tensorflow/checksum.h"
#include "import/tensorflow/graphdef.h"
#include "import/tensorflow/sorted_table.h"
#include "import/wording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_SHARD_COUNT = 1, HEADER_BIG_ENDIAN = 2 };
enum { ENTRY_TYPE = 1, ENTRY_SHAPE, ENTRY_SHARD, ENTRY_OFFSET, ENTRY_SIZE, ENTRY_CHECKSUM, ENTRY_SLICE };
enum { SLICE_EXTENT = 1, EXTENT_START = 1, EXTENT_LENGTH = 2 };
enum { WHOLE_AXIS = -1 };
static const int64_t MAX_BYTES = INT64_C(1) << 48;

struct Checkpoint {
    Session *session;
    const Source *model;
    Table entries, shards;
    const char *prefix;
    int64_t shard_count;
    uint64_t mapped_bytes, joined_bytes;
    const char *file_name; // the one that is being opened
    Source file;
};

// A tensor, or a slice of one. A tensor that is stored in slices lists them, and has no elements itself.
typedef struct Entry {
    Message message;
    const char *key;
    TfType type;
    TfShape shape;
    int64_t shard, offset, size;
    uint32_t checksum;
    bool is_sliced;
} Entry;

// What a shard holds for an entry.
typedef struct Extent {
    Data elements;
    uint32_t checksum;
    const char *file_name;
} Extent;

typedef struct Box {
    int64_t starts[MAX_RANK], sizes[MAX_RANK];
} Box;

static _Noreturn void refuse(const Checkpoint *checkpoint, const char *key, const char *cause) {
    session_fail(checkpoint->session,
                 "the tensor '%s' of the checkpoint '%s' %s\nDownload or export the whole folder again.",
                 printable(checkpoint->session, key), checkpoint->prefix, cause);
}

// ---- Files

static void map_file(void *context) {
    Checkpoint *checkpoint = context;
    checkpoint->file = source_open_neighbor(checkpoint->session, checkpoint->model, checkpoint->file_name);
}

static Source open_file(Checkpoint *checkpoint, const char *name) {
    static const char pointer[] = "version https://git-lfs";
    Session *session = checkpoint->session;

    checkpoint->file_name = name;
    if (!session_attempt(session, map_file, checkpoint)) {
        if (session->failure != FAILURE_REFUSED) session_fail_again(session);
        session_fail(session,
                     "%.*s\nA SavedModel is a folder. Keep its `variables` folder, whole, beside saved_model.pb.",
                     (int)strcspn(session->message, "\n"), session->message);
    }
    Source file = checkpoint->file;
    if (file.size >= strlen(pointer) && !memcmp(file.bytes, pointer, strlen(pointer)))
        session_fail(session,
                     "'%s' is a Git LFS pointer, not the data that it stands for\nFetch the model with `git lfs pull`, "
                     "or download the raw file.",
                     name);

    return file;
}

static void read_index(void *context) {
    Checkpoint *checkpoint = context;
    Session *session = checkpoint->session;
    checkpoint->entries = sorted_table_read(session, &checkpoint->file);
    const Data *data = map_get(&checkpoint->entries, "", 0);
    if (!data) session_fail(session, "it has no header\nDownload or export the model again.");
    for (Message header = protobuf_open_part(session, *data); protobuf_next(&header);) {
        if (header.field == HEADER_SHARD_COUNT) checkpoint->shard_count = protobuf_integer(&header);
        if (header.field == HEADER_BIG_ENDIAN && protobuf_integer(&header))
            session_fail(session, "it was written on a big-endian machine\nLoad and save it on a little-endian one.");
    }
}

Checkpoint *checkpoint_open(Session *session, const Source *model, const char *prefix) {
    Checkpoint *checkpoint = NEW(&session->arena, Checkpoint);
    *checkpoint = (Checkpoint){.session = session, .model = model, .shards.arena = &session->arena, .prefix = prefix};

    const char *name = arena_format(&session->arena, "%s.index", prefix);
    open_file(checkpoint, name);
    if (!session_attempt(session, read_index, checkpoint)) fail_again_at(session, name);
    return checkpoint;
}

// ---- Entries

// `key` is the whole tensor's, for messages.
static Entry find_entry(const Checkpoint *checkpoint, const char *key, Data stored_key) {
    const Data *data = map_get(&checkpoint->entries, stored_key.bytes, stored_key.size);
    if (!data) refuse(checkpoint, key, "is missing");
    Entry entry = {.message = protobuf_open_part(checkpoint->session, *data), .key = key};
    for (Message message = entry.message; protobuf_next(&message);) {
        if (message.field == ENTRY_TYPE) entry.type = graphdef_type(protobuf_integer(&message));
        if (message.field == ENTRY_SHAPE) entry.shape = graphdef_shape(protobuf_message(&message));
        if (message.field == ENTRY_SHARD) entry.shard = protobuf_integer(&message);
        if (message.field == ENTRY_OFFSET) entry.offset = protobuf_integer(&message);
        if (message.field == ENTRY_SIZE) entry.size = protobuf_integer(&message);
        if (message.field == ENTRY_CHECKSUM && message.wire == WIRE_FIXED32) entry.checksum = (uint32_t)message.bits;
        if (message.field == ENTRY_SLICE) entry.is_sliced = true;
    }
    return entry;
}

static size_t item_size(TfType type) {
    Element element;
    if (tf_type_element(type, &element)) return element_bytes(element);
    return type == TF_COMPLEX64 ? 8 : type == TF_COMPLEX128 ? 16 : 0;
}

static Box whole_box(const Checkpoint *checkpoint, const Entry *entry) {
    Box box = {0};
    int64_t bytes = (int64_t)item_size(entry->type);
    if (entry->shape.rank < 0) refuse(checkpoint, entry->key, "has no shape");
    for (int axis = 0; axis < entry->shape.rank; axis++) {
        int64_t size = box.sizes[axis] = entry->shape.sizes[axis];
        if (size < 0 || size > MAX_BYTES / bytes) refuse(checkpoint, entry->key, "has an impossible shape");
        bytes *= larger(size, 1);
    }
    return box;
}

static uint64_t box_bytes(const Entry *entry, const Box *box) {
    uint64_t bytes = item_size(entry->type);
    for (int axis = 0; axis < entry->shape.rank; axis++) bytes *= (uint64_t)box->sizes[axis];
    return bytes;
}

static Extent find_extent(Checkpoint *checkpoint, const Entry *entry, uint64_t bytes) {
    if ((uint64_t)entry->size != bytes) refuse(checkpoint, entry->key, "has a size that does not fit its shape");
    const char *name = arena_format(&checkpoint->session->arena, "%s.data-%05" PRId64 "-of-%05" PRId64,
                                    checkpoint->prefix, entry->shard, checkpoint->shard_count);
    Source shard = open_file(checkpoint, name);
    if (!map_get(&checkpoint->shards, name, strlen(name))) checkpoint->mapped_bytes += shard.size;
    map_set(&checkpoint->shards, name, strlen(name), checkpoint);
    if ((uint64_t)entry->offset > shard.size || bytes > shard.size - (uint64_t)entry->offset)
        refuse(checkpoint, entry->key,
               arena_format(&checkpoint->session->arena, "lies past the end of '%s', which is truncated", name));
    return (Extent){{shard.bytes + entry->offset, (size_t)bytes}, entry->checksum, name};
}

// ---- Slices

static void narrow(const Checkpoint *checkpoint, const Entry *entry, Box *box, int axis, int64_t start,
                   int64_t length) {
    if (axis < entry->shape.rank && !start && length == WHOLE_AXIS) return;
    if (axis >= entry->shape.rank || start < 0 || length < 0 || length > box->sizes[axis] - start)
        refuse(checkpoint, entry->key, "has a slice that does not fit its shape");
    box->starts[axis] = start;
    box->sizes[axis] = length;
}

static Box wanted_box(const Checkpoint *checkpoint, const Entry *entry, const char *slice) {
    Box box = whole_box(checkpoint, entry);
    const char *next = strrchr(slice, ' ');
    for (int axis = 0; next; axis++, next = strchr(next + 1, ':')) {
        if (next[1] == '-' && axis < entry->shape.rank) continue;
        char *comma;
        int64_t start = strtoll(next + 1, &comma, 10);
        narrow(checkpoint, entry, &box, axis, start, *comma == ',' ? strtoll(comma + 1, NULL, 10) : INT64_MIN);
    }
    return box;
}

// Big-endian, with as many leading bits inverted as it has bytes, so that keys sort as their numbers do.
static void append_ordered(Buffer *key, int64_t number) {
    size_t size = 1;
    while (larger(number, 0) >> (7 * size - 1)) size++;
    write_integer(buffer_extend(key, size), size, true, (uint64_t)number ^ ((UINT64_C(1) << size) - 1) << 7 * size);
}

// Reads a TensorSliceProto into `box`, and gives the key of the entry that holds that slice.
static Data slice_key(const Checkpoint *checkpoint, const Entry *entry, Message slice, Box *box) {
    Buffer key = {.arena = &checkpoint->session->scratch};
    buffer_append_byte(&key, 0);
    buffer_append_string(&key, entry->key); // no byte of UTF-8 needs an escape
    buffer_append(&key, (uint8_t[]){0, 1, entry->shape.rank > 0, (uint8_t)entry->shape.rank},
                  entry->shape.rank ? 4 : 3);
    *box = whole_box(checkpoint, entry);
    for (int axis = 0; protobuf_next(&slice);) {
        if (slice.field != SLICE_EXTENT) continue;
        int64_t start = 0, length = WHOLE_AXIS;
        for (Message extent = protobuf_message(&slice); protobuf_next(&extent);) {
            if (extent.field == EXTENT_START) start = protobuf_integer(&extent);
            if (extent.field == EXTENT_LENGTH) length = protobuf_integer(&extent);
        }
        narrow(checkpoint, entry, box, axis++, start, length);
        append_ordered(&key, start);
        append_ordered(&key, length);
    }
    return (Data){key.bytes, key.size};
}

typedef struct Part {
    Box box, shared; // what it holds, and what of that is wanted
    Extent extent;
} Part;

typedef ARRAY(Part) Parts;

static void add_part(Checkpoint *checkpoint, Parts *parts, const Entry *entry, Data key, Box box, const Box *wanted) {
    Part part = {.box = box};
    for (int axis = 0; axis < entry->shape.rank; axis++) {
        int64_t start = part.shared.starts[axis] = larger(box.starts[axis], wanted->starts[axis]);
        int64_t end = smaller(box.starts[axis] + box.sizes[axis], wanted->starts[axis] + wanted->sizes[axis]);
        if (end <= start) return;
        part.shared.sizes[axis] = end - start;
    }
    Entry stored = key.size ? find_entry(checkpoint, entry->key, key) : *entry;
    part.extent = find_extent(checkpoint, &stored, box_bytes(entry, &box));
    ARRAY_PUSH(&checkpoint->session->scratch, parts, part);
}

// The position in `box` of the element that has the position `index` in `inner`.
static size_t position_in(const Box *box, const Box *inner, int rank, int64_t index) {
    int64_t position = 0, stride = 1;
    for (int axis = rank; axis--; stride *= box->sizes[axis]) {
        position += (inner->starts[axis] - box->starts[axis] + index % inner->sizes[axis]) * stride;
        index /= inner->sizes[axis];
    }
    return (size_t)position;
}

static Data join_parts(Checkpoint *checkpoint, const Entry *entry, const Parts *parts, const Box *wanted) {
    uint64_t bytes = box_bytes(entry, wanted), found = 0;
    for (size_t i = 0; i < parts->count && found <= bytes; i++) found += box_bytes(entry, &parts->items[i].shared);
    if (found != bytes) refuse(checkpoint, entry->key, "is not covered by its slices");
    if (parts->count == 1 && parts->items[0].extent.elements.size == bytes) return parts->items[0].extent.elements;
    checkpoint->joined_bytes += bytes;
    if (checkpoint->joined_bytes > checkpoint->mapped_bytes) refuse(checkpoint, entry->key, "has slices that overlap");

    int rank = entry->shape.rank;
    size_t size = item_size(entry->type);
    uint8_t *joined = arena_allocate(&checkpoint->session->arena, (size_t)bytes, 1);
    for (size_t i = 0; i < parts->count; i++) {
        const Part *part = &parts->items[i];
        int64_t count = (int64_t)(box_bytes(entry, &part->shared) / size), row = part->shared.sizes[rank - 1];
        for (int64_t index = 0; index < count; index += row)
            memcpy(joined + position_in(wanted, &part->shared, rank, index) * size,
                   part->extent.elements.bytes + position_in(&part->box, &part->shared, rank, index) * size,
                   (size_t)row * size);
    }
    return (Data){joined, (size_t)bytes};
}

// ---- Tensors

StoredTensor *checkpoint_tensor(Checkpoint *checkpoint, const char *key, const char *slice) {
    Session *session = checkpoint->session;
    Entry entry = find_entry(checkpoint, key, (Data){(const uint8_t *)key, strlen(key)});
    if (!item_size(entry.type) || entry.shape.rank > MAX_RANK) return NULL;
    Box wanted = wanted_box(checkpoint, &entry, slice);

    ArenaMark mark = arena_mark(&session->scratch);
    Parts parts = {0};
    if (!entry.is_sliced) add_part(checkpoint, &parts, &entry, (Data){0}, whole_box(checkpoint, &entry), &wanted);
    for (Message message = entry.message; protobuf_next(&message);) {
        if (message.field != ENTRY_SLICE) continue;
        Box box;
        Data stored_key = slice_key(checkpoint, &entry, protobuf_message(&message), &box);
        add_part(checkpoint, &parts, &entry, stored_key, box, &wanted);
    }
    StoredTensor *stored = NEW(&session->arena, StoredTensor);
    TfShape shape = {entry.shape.rank, arena_copy(&session->arena, wanted.sizes, MAX_RANK, sizeof(int64_t))};
    *stored =
        (StoredTensor){{entry.type, shape, join_parts(checkpoint, &entry, &parts, &wanted)}, checkpoint, .key = key};
    for (size_t i = 0; i < parts.count; i++) ARRAY_PUSH(&session->arena, &stored->unverified, parts.items[i].extent);
    arena_release(&session->scratch, mark);
    return stored;
}

void checkpoint_verify(StoredTensor *stored) {
    enum { BYTES_PER_STEP = 8 };
    Session *session = stored->checkpoint->session;
    for (; stored->unverified.count; stored->unverified.count--) {
        const Extent *extent = &ARRAY_LAST(&stored->unverified);
        budget_spend_work(session, (int64_t)(extent->elements.size / BYTES_PER_STEP));
        if (!checksum_matches(extent->elements, extent->checksum))
            refuse(stored->checkpoint, stored->key,
                   arena_format(&session->arena,
                                "does not match its checksum: '%s' is damaged, or is from another export",
                                extent->file_name));
    }
}
