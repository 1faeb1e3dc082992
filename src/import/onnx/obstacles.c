// The kinds of operator that Ingot refuses on purpose. docs/operators.md is generated from this table too.
#include "import/onnx/operators.h"

#include <string.h>

static const struct {
    const char *cause, *operators;
} kinds[] = {
    {"it works on strings", "RegexFullMatch StringConcat StringNormalizer StringSplit TfIdfVectorizer"},
    {"its result is random", "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"},
    {"it decodes an image", "ImageDecoder"},
    {"its output's shape depends on data", "Compress NonMaxSuppression NonZero Unique"},
};

const char *onnx_obstacle(const char *name) {
    if (strchr(name, '.')) return "it is outside the standard domain";
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        for (const char *word = kinds[i].operators; *word;) {
            size_t length = strcspn(word, " ");
            if (!strncmp(word, name, length) && !name[length]) return kinds[i].cause;
            word += length + (word[length] == ' ');
        }
    }
    return NULL;
}
