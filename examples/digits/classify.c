// Classifies one handwritten digit with the compiled model.
#include "digits.h"

#include <stdio.h>

// A digit that training never saw. Each pixel's ink runs from 0 to 16.
static const int ink[8][8] = {
    {0, 0, 9, 16, 16, 15, 4, 0}, //
    {0, 8, 16, 9, 7, 14, 11, 0}, //
    {0, 5, 5, 1, 13, 15, 1, 0},  //
    {0, 0, 0, 10, 16, 7, 0, 0},  //
    {0, 0, 0, 1, 11, 16, 4, 0},  //
    {0, 0, 0, 0, 0, 14, 8, 0},   //
    {0, 0, 3, 4, 6, 16, 4, 0},   //
    {0, 0, 14, 16, 16, 8, 0, 0},
};

int main(void) {
    float image[8 * 8], scores[10];
    for (int y = 0; y < 8; y++) {
        for (int x = 0; x < 8; x++) {
            image[8 * y + x] = (float)ink[y][x] / 16;
            fputs(ink[y][x] > 10 ? "##" : ink[y][x] > 4 ? "++" : "  ", stdout);
        }
        putchar('\n');
    }

    static digits_context context;
    int status = digits_init(&context);
    if (status == 0) status = digits_run(&context, image, scores);
    if (status != 0) {
        fprintf(stderr, "the model failed with status %d, which digits.h explains\n", status);
        return 1;
    }

    int best = 0;
    for (int digit = 1; digit < 10; digit++)
        if (scores[digit] > scores[best]) best = digit;
    printf("This is a %d (score %.3f)\n", best, scores[best]);
    return 0;
}
