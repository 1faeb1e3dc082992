// Teaches the compiled model one writer's digits, and keeps what it has learnt in the file that the argument names.
#include "digits.h"

#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 4, MOST_EPOCHS = 100 };

// This writer gives a 1 a long upstroke, leaves a 4 open, and writes 7 and 9 with a hook.
static const int64_t labels[SAMPLES] = {1, 4, 7, 9};
static const char *const ink[8][SAMPLES] = {
    {"    +#  ", " #   #  ", " ###### ", "  +###  "}, //
    {"   +##  ", " #   #  ", " #    # ", " +#  #+ "}, //
    {"  +#+#  ", " #   #  ", " +    # ", " #+  +# "}, //
    {" +#+ #  ", " #+++#+ ", "      # ", " +##### "}, //
    {" #+  #  ", " ###### ", "     +# ", "      # "}, //
    {"     #  ", "     #  ", "     #+ ", "      # "}, //
    {"     #  ", "     #  ", "     #  ", " #+  +# "}, //
    {"     #  ", "     #  ", "     #  ", " +####  "},
};

static digits_context context;
static float images[SAMPLES][DIGITS_IMAGE_COUNT];
static unsigned char saved[DIGITS_SAVED_BYTES];

static void check(int status) {
    if (status == DIGITS_STATUS_OK) return;
    fprintf(stderr, "the model failed with status %d, which digits.h explains\n", status);
    exit(1);
}

static void report(const char *when) {
    printf("%s:", when);
    for (int i = 0; i < SAMPLES; i++) {
        float scores[DIGITS_SCORES_COUNT];
        check(digits_run(&context, images[i], scores));
        printf("  %d scores %.2f", (int)labels[i], scores[labels[i]]);
    }
    putchar('\n');
}

static void train(void) {
    const float learning_rate = 0.001f;
    for (int epoch = 0; epoch < MOST_EPOCHS; epoch++) {
        float loss, sum = 0;
        for (int i = 0; i < SAMPLES; i++) {
            check(digits_step(&context, images[i], &labels[i], &learning_rate, &loss));
            sum += loss;
        }
        if (sum < 0.05f) return;
    }
}

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("usage: fine_tune FILE\n", stderr);
        return 2;
    }
    for (int i = 0; i < SAMPLES; i++) {
        for (int pixel = 0; pixel < DIGITS_IMAGE_COUNT; pixel++) {
            char mark = ink[pixel / 8][i][pixel % 8];
            images[i][pixel] = mark == '#' ? 1 : mark == '+' ? 0.5f : 0;
        }
    }

    check(digits_init(&context));
    FILE *file = fopen(arguments[1], "rb");
    if (file) {
        check(digits_restore(&context, saved, fread(saved, 1, sizeof saved, file)));
        fclose(file);
    }
    report("before");
    train();
    report("after");

    check(digits_save(&context, saved));
    file = fopen(arguments[1], "wb");
    if (!file || fwrite(saved, sizeof saved, 1, file) != 1 || fclose(file)) {
        perror(arguments[1]);
        return 1;
    }
    return 0;
}
