// The file ends with a footer, which locates a block whose values locate the blocks of entries. In a block, each key
// says how many bytes it shares with the one before. A list of the keys that share none ends the block, and a
// byte for its compression and a checksum follow it.
#include "import/tensorflow/sorted_table.h"

#include "base/integer.h"
#include "import/tensorflow/checksum.h"
#include "import/tensorflow/snappy.h"

#include <string.h>

enum { FOOTER_BYTES = 48, MAGIC_BYTES = 8, CHECKSUM_BYTES = 4, OFFSET_BYTES = 4 };
enum { PLAIN, SNAPPY };
enum { MAX_SHARING = 64 }; // writers spell out every 16th key
static const uint64_t MAGIC = UINT64_C(0xdb4775248b80fb57);

typedef struct TableBlock {
    Message entries;
    uint64_t room; // for keys
    Data key, value;
} TableBlock;

// Takes a block's position and size from `handle`. `file` moves past the block, so none is read twice.
static TableBlock open_block(Message *file, Message *handle) {
    uint64_t offset = protobuf_take_varint(handle), size = protobuf_take_varint(handle);
    uint64_t position = (uint64_t)(file->next - file->source->bytes);
    if (offset < position) protobuf_fail(file, "two blocks overlap");
    protobuf_take(file, offset - position);
    Data data = {protobuf_take(file, size), (size_t)size};
    uint8_t compression = *protobuf_take(file, 1);
    uint32_t checksum = (uint32_t)read_integer(protobuf_take(file, CHECKSUM_BYTES), CHECKSUM_BYTES, false);
    if (!checksum_matches((Data){data.bytes, data.size + 1}, checksum))
        protobuf_fail(file, "a block does not match its checksum");
    if (compression > SNAPPY) protobuf_fail(file, "a block has an unknown compression");
    if (compression == SNAPPY) data = snappy_expand(file->session, data);

    if (data.size < OFFSET_BYTES) protobuf_fail(file, "a block is too short");
    uint64_t list_bytes = (read_integer(data.bytes + data.size - OFFSET_BYTES, OFFSET_BYTES, false) + 1) * OFFSET_BYTES;
    if (list_bytes > data.size) protobuf_fail(file, "a block is too short");
    data.size -= (size_t)list_bytes;
    return (TableBlock){.entries = protobuf_open_part(file->session, data), .room = (uint64_t)data.size * MAX_SHARING};
}

static bool next_entry(TableBlock *block) {
    Message *entries = &block->entries;
    if (entries->next == entries->end) return false;
    uint64_t shared = protobuf_take_varint(entries), own = protobuf_take_varint(entries);
    uint64_t value_size = protobuf_take_varint(entries);
    const uint8_t *suffix = protobuf_take(entries, own);
    if (shared > block->key.size || shared + own > block->room) protobuf_fail(entries, "a key is too long");
    block->room -= shared + own;
    uint8_t *key = arena_allocate_uninitialized(&entries->session->arena, (size_t)(shared + own) + 1, 1);
    if (shared) memcpy(key, block->key.bytes, (size_t)shared);
    memcpy(key + shared, suffix, (size_t)own);
    block->key = (Data){key, (size_t)(shared + own)};
    block->value = (Data){protobuf_take(entries, value_size), (size_t)value_size};
    return true;
}

Table sorted_table_read(Session *session, const Source *source) {
    Message file = protobuf_open(session, source), footer = file, rest = file;
    if (source->size < FOOTER_BYTES || read_integer(file.end - MAGIC_BYTES, MAGIC_BYTES, false) != MAGIC)
        session_fail(session,
                     "the file is truncated, or is not a checkpoint's index\nDownload or export the model again.");
    footer.next = footer.end - FOOTER_BYTES;
    for (int i = 0; i < 2; i++) protobuf_take_varint(&footer); // locates a block of filters

    Table table = {.arena = &session->arena};
    for (TableBlock index = open_block(&rest, &footer); next_entry(&index);) {
        Message handle = protobuf_open_part(session, index.value);
        for (TableBlock block = open_block(&file, &handle); next_entry(&block);)
            map_set(&table, block.key.bytes, block.key.size, arena_copy(table.arena, &block.value, 1, sizeof(Data)));
    }
    return table;
}
