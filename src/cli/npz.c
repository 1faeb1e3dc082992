// The reader trusts only the central directory, since a member that was written to a stream has no sizes in its own
// header. The writer always uses the ZIP64 records, so that small and large archives take one path.
#include "npz.h"

#include "npy.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    LOCAL_SIGNATURE = 0x04034b50,
    CENTRAL_SIGNATURE = 0x02014b50,
    END_SIGNATURE = 0x06054b50,
    END64_SIGNATURE = 0x06064b50,
    LOCATOR_SIGNATURE = 0x07064b50,
    LOCAL_SIZE = 30,
    CENTRAL_SIZE = 46,
    END_SIZE = 22,
    END64_SIZE = 56,
    LOCATOR_SIZE = 20,
    ZIP64_FIELD = 1,
    ZIP64_VERSION = 45,
    ENCRYPTED_FLAG = 1 << 0,
    UTF8_FLAG = 1 << 11,
    METHOD_STORED = 0,
    METHOD_DEFLATED = 8,
    DEFLATE_BEST_RATIO = 1032,
    FIRST_DATE = 1 << 5 | 1, // 1 January 1980
};

typedef struct Member {
    const char *name;
    uint64_t flags, method, checksum, size, packed_size, offset;
} Member;

// What all members of an archive may unpack to: a fixed part, and a part for each of its bytes.
enum { FIXED_UNPACKED_BYTES = 1 << 28, UNPACKED_BYTES_PER_BYTE = 64 };

// ---- Reading

typedef struct Archive {
    const char *path;
    Bytes bytes;
} Archive;

static void require(const Archive *archive, bool condition) {
    if (!condition) refuse("%s: the archive is truncated or damaged\nCopy or save it again.", archive->path);
}

static uint8_t *span(const Archive *archive, uint64_t offset, uint64_t size) {
    require(archive, offset <= archive->bytes.size && size <= archive->bytes.size - offset);
    return archive->bytes.start + offset;
}

static uint64_t field(const Archive *archive, uint64_t offset, size_t size) {
    return read_little_endian(span(archive, offset, size), size);
}

// Returns the offset of the central directory.
static uint64_t find_directory(const Archive *archive, uint64_t *count) {
    require(archive, archive->bytes.size >= END_SIZE);
    uint64_t end = archive->bytes.size - END_SIZE;
    for (; field(archive, end, 4) != END_SIGNATURE; end--) require(archive, end > 0); // a comment may follow it
    if (end < LOCATOR_SIZE || field(archive, end - LOCATOR_SIZE, 4) != LOCATOR_SIGNATURE) {
        *count = field(archive, end + 10, 2);
        return field(archive, end + 16, 4);
    }
    end = field(archive, end - LOCATOR_SIZE + 8, 8);
    require(archive, field(archive, end, 4) == END64_SIGNATURE);
    *count = field(archive, end + 32, 8);
    return field(archive, end + 48, 8);
}

// Each number that did not fit in 32 bits is in the ZIP64 field.
static void read_wide_numbers(const Archive *archive, uint64_t at, Member *member) {
    uint64_t *numbers[] = {&member->size, &member->packed_size, &member->offset};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (*numbers[i] != UINT32_MAX) continue;
        *numbers[i] = field(archive, at, 8);
        at += 8;
    }
}

static Member read_directory_entry(const Archive *archive, uint64_t *cursor) {
    uint64_t at = *cursor;
    require(archive, field(archive, at, 4) == CENTRAL_SIGNATURE);
    uint64_t name_length = field(archive, at + 28, 2);
    Member member = {
        .name = format("%.*s", (int)name_length, (const char *)span(archive, at + CENTRAL_SIZE, name_length)),
        .flags = field(archive, at + 8, 2),
        .method = field(archive, at + 10, 2),
        .checksum = field(archive, at + 16, 4),
        .packed_size = field(archive, at + 20, 4),
        .size = field(archive, at + 24, 4),
        .offset = field(archive, at + 42, 4),
    };
    uint64_t extra = at + CENTRAL_SIZE + name_length, comment = extra + field(archive, at + 30, 2);
    for (; extra + 4 <= comment; extra += 4 + field(archive, extra + 2, 2))
        if (field(archive, extra, 2) == ZIP64_FIELD) read_wide_numbers(archive, extra + 4, &member);
    *cursor = comment + field(archive, at + 32, 2);
    return member;
}

static uInt at_most_uint(ptrdiff_t size) { return (size_t)size < UINT_MAX ? (uInt)size : UINT_MAX; }

static bool inflate_all(Bytes packed, Bytes plain) {
    z_stream stream = {.next_in = packed.start, .next_out = plain.start};
    int status = inflateInit2(&stream, -MAX_WBITS);
    while (status == Z_OK) {
        stream.avail_in = at_most_uint(packed.start + packed.size - stream.next_in);
        stream.avail_out = at_most_uint(plain.start + plain.size - stream.next_out);
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END && stream.next_out == plain.start + plain.size;
}

static Bytes read_member(const Archive *archive, const Member *member) {
    if (member->flags & ENCRYPTED_FLAG || (member->method != METHOD_STORED && member->method != METHOD_DEFLATED))
        refuse("%s: '%s' is encrypted, or compressed by a method other than deflate\nSave it with numpy.savez.",
               archive->path, shown(member->name));
    uint64_t at = member->offset;
    require(archive, field(archive, at, 4) == LOCAL_SIGNATURE);
    at += LOCAL_SIZE + field(archive, at + 26, 2) + field(archive, at + 28, 2);
    Bytes packed = {span(archive, at, member->packed_size), (size_t)member->packed_size}, plain = packed;
    if (member->method == METHOD_DEFLATED) {
        require(archive, member->size / DEFLATE_BEST_RATIO <= packed.size);
        plain = (Bytes){allocate((size_t)member->size, 1), (size_t)member->size};
        require(archive, inflate_all(packed, plain));
    }
    require(archive, crc32_z(0, plain.start, plain.size) == member->checksum);
    return plain;
}

bool npz_recognize(Bytes bytes) {
    uint64_t signature = bytes.size < 4 ? 0 : read_little_endian(bytes.start, 4);
    return signature == LOCAL_SIGNATURE || signature == END_SIGNATURE;
}

// Members may share their bytes, so even those that are not compressed count.
static void check_unpacked_size(const Archive *archive, uint64_t cursor, uint64_t count) {
    uint64_t limit = FIXED_UNPACKED_BYTES + (uint64_t)archive->bytes.size * UNPACKED_BYTES_PER_BYTE;
    for (uint64_t room = limit; count--;) {
        Member member = read_directory_entry(archive, &cursor);
        uint64_t size = member.method == METHOD_STORED ? member.packed_size : member.size;
        require(archive, member.packed_size <= archive->bytes.size);
        if (size > room)
            refuse("%s: it unpacks to more than %" PRIu64 " MiB, the limit for an archive of this size\n"
                   "Save it with numpy.savez, which does not compress.",
                   archive->path, limit >> 20);
        room -= size;
    }
}

Arrays npz_read(const char *path, Bytes bytes) {
    const Archive archive = {path, bytes};
    uint64_t count, cursor = find_directory(&archive, &count);
    require(&archive, count <= bytes.size / CENTRAL_SIZE);
    check_unpacked_size(&archive, cursor, count);
    Arrays arrays = {allocate((size_t)count, sizeof(Array)), (size_t)count};
    for (size_t i = 0; i < arrays.count; i++) {
        Member member = read_directory_entry(&archive, &cursor);
        int length = (int)strlen(member.name);
        if (length >= 4 && !strcmp(member.name + length - 4, ".npy")) length -= 4;
        arrays.items[i] = npy_read(format("%s: %s", path, shown(member.name)), read_member(&archive, &member));
        arrays.items[i].name = format("%.*s", length, member.name);
        arrays.items[i].origin = path;
    }
    return arrays;
}

// ---- Writing

typedef struct Writer {
    FILE *file;
    uint64_t offset;
} Writer;

static void put_bytes(Writer *writer, const void *bytes, size_t size) {
    writer->offset += fwrite(bytes, 1, size, writer->file);
}

static void put(Writer *writer, uint64_t number, size_t size) {
    for (size_t i = 0; i < size; i++) put_bytes(writer, &(uint8_t){(uint8_t)(number >> 8 * i)}, 1);
}

// The header before a member, or its entry in the central directory.
static void put_header(Writer *writer, const Member *member, bool central) {
    size_t wide_size = central ? 24 : 16;
    put(writer, central ? CENTRAL_SIGNATURE : LOCAL_SIGNATURE, 4);
    if (central) put(writer, ZIP64_VERSION, 2);
    put(writer, ZIP64_VERSION, 2);
    put(writer, member->flags, 2);
    put(writer, METHOD_STORED, 2);
    put(writer, 0, 2); // time
    put(writer, FIRST_DATE, 2);
    put(writer, member->checksum, 4);
    put(writer, UINT64_MAX, 8); // both sizes
    put(writer, strlen(member->name), 2);
    put(writer, 4 + wide_size, 2);
    if (central) {
        put(writer, 0, 2);          // comment
        put(writer, 0, 8);          // disk and attributes
        put(writer, UINT32_MAX, 4); // offset
    }
    put_bytes(writer, member->name, strlen(member->name));
    put(writer, ZIP64_FIELD, 2);
    put(writer, wide_size, 2);
    put(writer, member->size, 8);
    put(writer, member->size, 8);
    if (central) put(writer, member->offset, 8);
}

static void put_end(Writer *writer, uint64_t directory, size_t count) {
    uint64_t end = writer->offset;
    put(writer, END64_SIGNATURE, 4);
    put(writer, END64_SIZE - 12, 8);
    put(writer, ZIP64_VERSION << 16 | ZIP64_VERSION, 4);
    put(writer, 0, 8); // disks
    put(writer, count, 8);
    put(writer, count, 8);
    put(writer, end - directory, 8);
    put(writer, directory, 8);

    put(writer, LOCATOR_SIGNATURE, 4);
    put(writer, 0, 4); // disk
    put(writer, end, 8);
    put(writer, 1, 4); // number of disks

    put(writer, END_SIGNATURE, 4);
    put(writer, 0, 4);          // disks
    put(writer, UINT32_MAX, 4); // both counts
    put(writer, UINT64_MAX, 8); // the directory's size and offset
    put(writer, 0, 2);          // comment
}

static bool is_utf8(const char *text) {
    while (*text && utf8_length(text)) text += utf8_length(text);
    return !*text;
}

static Member put_member(Writer *writer, const Array *original) {
    Array array = array_convert(original, original->type == INGOT_TYPE_BFLOAT16 ? INGOT_TYPE_FLOAT32 : original->type);
    Bytes header = npy_header(&array);
    size_t size = array.count * ingot_type_size(array.type);
    Member member = {
        .name = format("%s.npy", array.name),
        .flags = is_utf8(array.name) ? UTF8_FLAG : 0,
        .checksum = crc32_z(crc32_z(0, header.start, header.size), array.elements, size),
        .size = header.size + size,
        .offset = writer->offset,
    };
    put_header(writer, &member, false);
    put_bytes(writer, header.start, header.size);
    put_bytes(writer, array.elements, size);
    return member;
}

static void put_archive(FILE *file, Arrays arrays) {
    Writer writer = {file, 0};
    Member *members = allocate(arrays.count, sizeof *members);
    for (size_t i = 0; i < arrays.count; i++) members[i] = put_member(&writer, &arrays.items[i]);
    uint64_t directory = writer.offset;
    for (size_t i = 0; i < arrays.count; i++) put_header(&writer, &members[i], true);
    put_end(&writer, directory, arrays.count);
}

void npz_write(const char *path, Arrays arrays) {
    for (size_t i = 0; i < arrays.count; i++)
        if (strlen(arrays.items[i].name) > UINT16_MAX - strlen(".npy"))
            refuse("%s: the name of output %zu is too long for an archive\nRename it in the model.", path, i);

    Output output = output_open(path);
    put_archive(output.stream, arrays);
    output_close(&output);
}
