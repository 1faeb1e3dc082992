// Classifies the digit on standard input: 64 numbers, each a pixel's ink from 0 to 16.
#include "digits.h"

#include <algorithm>
#include <array>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

// One serves one thread at a time.
class Classifier {
  public:
    using Image = std::array<float, DIGITS_IMAGE_COUNT>;
    using Scores = std::array<float, DIGITS_SCORES_COUNT>;

    Classifier() { check(digits_init(context.get())); }

    Scores operator()(const Image &image) {
        Scores scores;
        check(digits_run(context.get(), image.data(), scores.data()));
        return scores;
    }

  private:
    static void check(int status) {
        if (status != DIGITS_STATUS_OK) throw std::runtime_error("the model gave status " + std::to_string(status));
    }

    std::unique_ptr<digits_context> context = std::make_unique<digits_context>();
};

int main() try {
    Classifier::Image image;
    for (float &pixel : image) {
        if (!(std::cin >> pixel)) throw std::runtime_error("expected 64 numbers");
        pixel /= 16;
    }
    Classifier classify;
    auto scores = classify(image);
    std::cout << "This is a " << std::max_element(scores.begin(), scores.end()) - scores.begin() << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
