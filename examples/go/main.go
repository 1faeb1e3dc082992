// Classifies the digit on standard input: 64 numbers, each a pixel's ink from 0 to 16.
package main

//go:generate ingot build ../digits/digits.onnx --target $GOARCH -o digits.o
//go:generate mv digits.o digits.syso

// #include "digits.h"
import "C"

import (
	"fmt"
	"log"
)

type (
	Image  [C.DIGITS_IMAGE_COUNT]float32
	Scores [C.DIGITS_SCORES_COUNT]float32
)

// A Classifier serves one goroutine at a time. Its context holds no pointers, so it may lie in Go's memory.
type Classifier struct{ context C.digits_context }

func check(status C.int) error {
	if status != C.DIGITS_STATUS_OK {
		return fmt.Errorf("the model gave status %d", status)
	}
	return nil
}

func NewClassifier() (*Classifier, error) {
	classifier := new(Classifier)
	return classifier, check(C.digits_init(&classifier.context))
}

func (classifier *Classifier) Run(image *Image) (scores Scores, err error) {
	err = check(C.digits_run(&classifier.context, (*C.float)(&image[0]), (*C.float)(&scores[0])))
	return
}

func main() {
	var image Image
	for i := range image {
		if _, err := fmt.Scan(&image[i]); err != nil {
			log.Fatal("expected 64 numbers: ", err)
		}
		image[i] /= 16
	}
	classifier, err := NewClassifier()
	if err != nil {
		log.Fatal(err)
	}
	scores, err := classifier.Run(&image)
	if err != nil {
		log.Fatal(err)
	}
	best := 0
	for digit, score := range scores {
		if score > scores[best] {
			best = digit
		}
	}
	fmt.Println("This is a", best)
}
