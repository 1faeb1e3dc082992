// Classifies the digit on standard input, 64 numbers on any scale, by feeding one model's output to another.
#include "contrast.h"
#include "digits.h"

#include <stdio.h>

_Static_assert(CONTRAST_IMAGE_COUNT == DIGITS_IMAGE_COUNT, "the models must fit together");

int main(void) {
    float ink[CONTRAST_INK_COUNT], image[DIGITS_IMAGE_COUNT], scores[DIGITS_SCORES_COUNT];
    for (int i = 0; i < CONTRAST_INK_COUNT; i++) {
        if (scanf("%f", &ink[i]) == 1) continue;
        fputs("expected 64 numbers\n", stderr);
        return 1;
    }

    static contrast_context contrast;
    static digits_context digits;
    int status = contrast_init(&contrast);
    if (status == 0) status = digits_init(&digits);
    if (status == 0) status = contrast_run(&contrast, ink, image);
    if (status == 0) status = digits_run(&digits, image, scores);
    if (status != 0) {
        fprintf(stderr, "a model gave status %d\n", status);
        return 1;
    }

    int best = 0;
    for (int digit = 1; digit < DIGITS_SCORES_COUNT; digit++)
        if (scores[digit] > scores[best]) best = digit;
    printf("This is a %d\n", best);
    return 0;
}
