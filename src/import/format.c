#include "import/format.h"

#include "ir/parser.h"

#include <string.h>

typedef struct Signature {
    size_t offset;
    const char *magic, *what, *remedy;
} Signature;

static const char export_it[] = "Export the model as ONNX, and give Ingot that file.";
static const char unpack_it[] = "Unpack it, and give Ingot the ONNX file inside.";
static const char convert_it[] = "Convert it to ONNX, for example with tf2onnx.";
static const char download_it[] = "Download the model again, from the link to the raw file.";
static const char save_binary[] = "Save the model as binary ONNX, with onnx.save.";

static const Signature binary_signatures[] = {
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint, a Keras model or NumPy data",
     "Export the model as ONNX (in PyTorch, with torch.onnx.export), or unpack the archive if it holds one."},
    {0, "\x80\2", "a Python pickle, such as a PyTorch checkpoint", export_it},
    {0, "\x80\3", "a Python pickle", export_it},
    {0, "\x80\4", "a Python pickle", export_it},
    {0, "\x80\5", "a Python pickle", export_it},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", convert_it},
    {4, "TFL3", "a TFLite model, which Ingot cannot read yet", convert_it},
    {4, "ORTM", "a model in ONNX Runtime's own format", "Give Ingot the ONNX file that it was made from."},
    {0, "\x08\1\x12", "a TensorFlow SavedModel, which Ingot cannot read yet", convert_it},
    {0, "GGUF", "a GGUF file of weights", export_it},
    {0, "\x93NUMPY", "a NumPy array", "Name the model first, and its data after it."},
    {0, "\177ELF", "an object file or a program", "Name the model's own file."},
    {0, "\x1f\x8b", "a gzip archive", unpack_it},
    {257, "ustar", "a tar archive", unpack_it},
    {8, "{\"", "a safetensors file, which holds weights but no graph", export_it},
};

// These are matched after any leading white space.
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
    {0, "node {", "a TensorFlow GraphDef, which Ingot cannot read yet", convert_it},
    {0, "module ", "MLIR text, which Ingot cannot read yet", export_it},
};

static void refuse_known(Session *session, const Source *source, size_t start, const Signature *signatures,
                         size_t count) {
    for (const Signature *signature = signatures; signature < signatures + count; signature++) {
        size_t offset = start + signature->offset, length = strlen(signature->magic);
        if (offset + length <= source->size && !memcmp(source->bytes + offset, signature->magic, length))
            session_fail(session, "%s: this is %s\n%s", source->path, signature->what, signature->remedy);
    }
}

static bool is_space(uint8_t byte) { return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r'; }

static bool starts_as_text(const Source *source) {
    for (size_t i = 0; i < source->size && i < 256; i++)
        if (source->bytes[i] < ' ' && !is_space(source->bytes[i])) return false;
    return true;
}

// ONNX has no magic number. A file starts with the key of `ir_version`, or else of another field of a ModelProto.
static bool starts_as_onnx(const Source *source) {
    static const uint8_t keys[] = {0x08, 0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42, 0x72};
    return memchr(keys, source->bytes[0], sizeof keys);
}

Format format_detect(Session *session, const Source *source) {
    if (!source->size)
        session_fail(session, "%s: the file is empty\nDownload or export the model again.", source->path);
    bool is_ir = is_ir_text((const char *)source->bytes, source->size);
    if (is_ir || starts_as_text(source)) {
        size_t start = 0;
        while (start < source->size && is_space(source->bytes[start])) start++;
        refuse_known(session, source, start, text_signatures, COUNT_OF(text_signatures));
        // The parser says best what is wrong with text that was meant for it.
        const char *suffix = strrchr(source->path, '.');
        if (is_ir || (suffix && !strcmp(suffix, ".ir"))) return FORMAT_IR;
        session_fail(session, "%s: this is text, not a model\n%s", source->path, download_it);
    }
    refuse_known(session, source, 0, binary_signatures, COUNT_OF(binary_signatures));
    if (starts_as_onnx(source)) return FORMAT_ONNX;
    session_fail(session, "%s: this is %s\nIngot reads ONNX files and its own IR text.", source->path,
                 source->bytes[0] == '\n' ? "not an ONNX model, though it may be a TensorFlow GraphDef"
                                          : "not a model in any format that Ingot knows");
}
