#include "import/format.h"

#include "base/buffer.h"
#include "ir/parser.h"

#include <string.h>

// ---- Files that are no models

typedef struct Signature {
    size_t offset;
    const char *magic, *what, *remedy;
} Signature;

#define TORCH_EXPORT "torch.onnx.export(model.eval(), (example_input,), \"model.onnx\")"

static const char export_it[] = "Export the model as ONNX, TFLite or a SavedModel, and give Ingot that.";
static const char export_torch[] = "Build the model in PyTorch, load these weights, and export it: " TORCH_EXPORT;
static const char unpickle_it[] = "Load it in Python, and export it as ONNX. In PyTorch: " TORCH_EXPORT;
static const char unpack_it[] = "Unpack it, and give Ingot the model inside.";
static const char download_it[] = "Download the model again, from the link to the raw file.";
static const char save_binary[] = "Save the model as binary ONNX, with onnx.save.";
static const char save_utf8[] = "Save it as UTF-8.";

static const Signature binary_signatures[] = {
    {0, "PK\3\4", "a zip archive", unpack_it},
    {0, "\x80\2", "a Python pickle, such as a PyTorch checkpoint", export_torch},
    {0, "\x80\3", "a Python pickle", unpickle_it},
    {0, "\x80\4", "a Python pickle", unpickle_it},
    {0, "\x80\5", "a Python pickle", unpickle_it},
    {4, "ORTM", "a model in ONNX Runtime's own format", "Give Ingot the ONNX file that it was made from."},
    {0, "ML\xefR", "MLIR bytecode", "Print it as text, with `tf-opt`, and give Ingot that."},
    {0, "GGUF", "a GGUF file of weights", export_it},
    {0, "\x93NUMPY", "a NumPy array", "Name the model first, and its data after it."},
    {0, "\177ELF", "an object file or a program", "Name the model's own file."},
    {0, "\x1f\x8b", "a gzip archive", unpack_it},
    {257, "ustar", "a tar archive", unpack_it},
    {8, "{\"", "a safetensors file, which holds weights but no graph", export_torch},
    {0, "\xff\xfe", "UTF-16 text", save_utf8},
    {0, "\xfe\xff", "UTF-16 text", save_utf8},
};

// These are matched after any leading white space and comments.
static const Signature text_signatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer, not the model that it stands for",
     "Fetch the model with `git lfs pull`, or download the raw file."},
    {0, "/annex/objects/", "a git-annex pointer, not the model that it stands for", "Fetch it with `git annex get`."},
    {0, "<!", "an HTML page, not a model", download_it},
    {0, "<html", "an HTML page, not a model", download_it},
    {0, "<HTML", "an HTML page, not a model", download_it},
    {0, "<?xml", "an XML document", export_it},
    {0, "{", "JSON text", export_it},
    {0, "ir_version:", "an ONNX model as text", save_binary},
    {0, "model_checkpoint_path:", "a list of TensorFlow checkpoints, which hold weights but no graph", export_it},
};

static bool holds_at(const Source *source, size_t offset, const char *text) {
    size_t length = strlen(text);
    return offset + length <= source->size && !memcmp(source->bytes + offset, text, length);
}

static void refuse_known(Session *session, const Source *source, size_t start, const Signature *signatures,
                         size_t count) {
    for (const Signature *signature = signatures; signature < signatures + count; signature++)
        if (holds_at(source, start + signature->offset, signature->magic))
            session_fail(session, "%s: this is %s\n%s", source->path, signature->what, signature->remedy);
}

// A zip archive ends with the names of its files.
static bool zip_names(const Source *source, const char *name) {
    enum { TAIL = 1 << 20 };
    if (!holds_at(source, 0, "PK\3\4")) return false;
    for (size_t at = source->size > TAIL ? source->size - TAIL : 0; at < source->size; at++)
        if (holds_at(source, at, name)) return true;
    return false;
}

// The path as a Python string that a shell's single quotes can hold.
static const char *python_path(Session *session, const char *path) {
    Buffer text = {.arena = &session->arena};
    for (const char *next = path; *next; next++) {
        bool is_plain = (uint8_t)*next >= ' ' && !strchr("\"'\\\x7f", *next);
        buffer_print(&text, is_plain ? "%c" : "\\x%02x", (uint8_t)*next);
    }
    return buffer_string(&text);
}

static void refuse_framework_file(Session *session, const Source *source) {
    bool is_hdf5 = holds_at(source, 0, "\x89HDF");
    if (is_hdf5 || zip_names(source, "model.weights.h5"))
        session_fail(session,
                     "%s: this is %s, whose layers only Keras can run\nExport it, and give Ingot the folder: python -c "
                     "'import keras; keras.models.load_model(\"%s\", compile=False).export(\"saved_model\")'",
                     source->path, is_hdf5 ? "an HDF5 file, such as a Keras model" : "a Keras model",
                     python_path(session, source->path));
    if (zip_names(source, "/data.pkl"))
        session_fail(session, "%s: this is a PyTorch checkpoint, which only PyTorch can load\n%s", source->path,
                     export_torch);
    if (source->size >= 8 && holds_at(source, source->size - 8, "\x57\xfb\x80\x8b\x24\x75\x47\xdb"))
        session_fail(session,
                     "%s: this is the index of a TensorFlow checkpoint, which holds weights but no graph\nName the "
                     "folder that holds saved_model.pb, or export the model as a SavedModel.",
                     source->path);
}

// ---- Text

typedef struct Opening {
    const char *word;
    const char *followers; // one of these is the next character but for spaces
    Format format;
    bool is_meta_graph;
} Opening;

static const Opening openings[] = {
    {"node", "{<:[", FORMAT_GRAPHDEF, false},           {"library", "{<:", FORMAT_GRAPHDEF, false},
    {"versions", "{<:", FORMAT_GRAPHDEF, false},        {"meta_info_def", "{<:", FORMAT_GRAPHDEF, true},
    {"graph_def", "{<:", FORMAT_GRAPHDEF, true},        {"saved_model_schema_version", ":", FORMAT_SAVED_MODEL, false},
    {"meta_graphs", "{<:[", FORMAT_SAVED_MODEL, false}, {"module", "{@a", FORMAT_MLIR, false},
    {"builtin.module", "{@a", FORMAT_MLIR, false},      {"func", "@p.", FORMAT_MLIR, false},
    {"\"builtin.module\"", "(", FORMAT_MLIR, false},    {"\"module\"", "(", FORMAT_MLIR, false},
    {"\"func.func\"", "(", FORMAT_MLIR, false},
};

static bool is_space(uint8_t byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

bool format_is_text(const Source *source) {
    for (size_t i = 0; i < source->size && i < 256; i++)
        if (source->bytes[i] < ' ' && !is_space(source->bytes[i])) return false;
    return true;
}

// MLIR's aliases, which start with `#` or `!`, pass for comments.
static size_t skip_comments(const Source *source, size_t at) {
    for (bool in_comment = false; at < source->size; at++) {
        uint8_t byte = source->bytes[at];
        in_comment =
            in_comment ? byte != '\n' && byte != '\r' : byte == '#' || byte == '!' || holds_at(source, at, "//");
        if (!in_comment && !is_space(byte)) break;
    }
    return at;
}

static size_t text_start(const Source *source) {
    return skip_comments(source, holds_at(source, 0, "\xef\xbb\xbf") ? 3 : 0);
}

static const Opening *find_opening(const Source *source) {
    size_t start = text_start(source);
    for (const Opening *opening = openings; opening < openings + COUNT_OF(openings); opening++) {
        if (!holds_at(source, start, opening->word)) continue;
        size_t next = skip_comments(source, start + strlen(opening->word));
        if (next < source->size && source->bytes[next] && strchr(opening->followers, source->bytes[next]))
            return opening;
    }
    return NULL;
}

static Format detect_text(Session *session, const Source *source, bool is_ir) {
    refuse_known(session, source, text_start(source), text_signatures, COUNT_OF(text_signatures));
    const Opening *opening = find_opening(source);
    if (opening) return opening->format;
    // The parser says best what is wrong with text that was meant for it.
    const char *suffix = strrchr(source->path, '.');
    if (is_ir || (suffix && !strcmp(suffix, ".ir"))) return FORMAT_IR;
    if (suffix && !strcmp(suffix, ".mlir")) return FORMAT_MLIR;
    session_fail(session, "%s: this is text, not a model\n%s", source->path, download_it);
}

// ---- Protobuf, which has no magic number. Writers put fields in the order of their numbers.

// Steps into a field that has a length, if one with this key starts at `*at`. The length is 0 if the file ends first.
static bool enter_field(const Source *source, size_t *at, uint8_t key, size_t *length) {
    if (*at >= source->size || source->bytes[*at] != key) return false;
    uint64_t stated = 0;
    for (int shift = 0; ++*at < source->size && shift < 35; shift += 7) {
        stated |= (uint64_t)(source->bytes[*at] & 0x7f) << shift;
        if (source->bytes[*at] < 0x80) break;
    }
    ++*at;
    *length = stated < source->size ? (size_t)stated : 0;
    return true;
}

// A node starts with its name and its op. A MetaGraphDef's description has messages there, or nothing.
static bool starts_with_node(const Source *source) {
    size_t at = 0, length;
    for (int depth = 0; depth < 2; depth++)
        if (!enter_field(source, &at, 0x0a, &length)) return false;
    at += length;
    return !enter_field(source, &at, 0x12, &length) || !holds_at(source, at, "\n");
}

bool format_is_meta_graph(const Source *source) {
    if (!format_is_text(source)) return !starts_with_node(source);
    const Opening *opening = find_opening(source);
    return opening && opening->is_meta_graph;
}

// Its second field holds a message, where ONNX has the name of the producer.
static bool starts_as_saved_model(const Source *source) {
    size_t at = holds_at(source, 0, "\x08\1") ? 2 : 0, length;
    return enter_field(source, &at, 0x12, &length) && (holds_at(source, at, "\n") || holds_at(source, at, "\x12"));
}

// It starts with the key of `ir_version`, or else of another field of a ModelProto.
static bool starts_as_onnx(const Source *source) {
    static const uint8_t keys[] = {0x08, 0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42, 0x72};
    return memchr(keys, source->bytes[0], sizeof keys);
}

Format format_detect(Session *session, const Source *source) {
    if (!source->size)
        session_fail(session, "%s: the file is empty\nDownload or export the model again.", source->path);
    bool is_ir = is_ir_text((const char *)source->bytes, source->size);
    if (is_ir || format_is_text(source)) return detect_text(session, source, is_ir);
    if (holds_at(source, 4, "TFL3")) return FORMAT_TFLITE;
    refuse_framework_file(session, source);
    refuse_known(session, source, 0, binary_signatures, COUNT_OF(binary_signatures));
    if (starts_as_saved_model(source)) return FORMAT_SAVED_MODEL;
    if (starts_as_onnx(source)) return FORMAT_ONNX;
    if (source->bytes[0] == 0x0a) return FORMAT_GRAPHDEF;
    session_fail(session,
                 "%s: this is not a model in any format that Ingot knows\nIngot reads ONNX, TFLite, TensorFlow's "
                 "GraphDef, SavedModel and MLIR, and its own IR text.",
                 source->path);
}
