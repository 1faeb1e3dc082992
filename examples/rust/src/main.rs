//! Classifies the digit on standard input: 64 numbers, each a pixel's ink from 0 to 16.
use std::{error::Error, io::Read, os::raw::c_int};

include!(concat!(env!("OUT_DIR"), "/digits.rs"));

type Image = [f32; DIGITS_IMAGE_COUNT];
type Scores = [f32; DIGITS_SCORES_COUNT];

extern "C" {
    fn digits_context_size() -> usize;
    fn digits_init(context: *mut u64) -> c_int;
    fn digits_run(context: *mut u64, image: *const f32, scores: *mut f32) -> c_int;
}

fn check(status: c_int) -> Result<(), String> {
    match status {
        0 => Ok(()),
        _ => Err(format!("the model gave status {status}")),
    }
}

struct Classifier {
    context: Vec<u64>,
}

impl Classifier {
    fn new() -> Result<Self, String> {
        // SAFETY: the context has the size that the model asks for.
        let mut context = vec![0; (unsafe { digits_context_size() } + 7) / 8];
        check(unsafe { digits_init(context.as_mut_ptr()) })?;
        Ok(Self { context })
    }

    fn run(&mut self, image: &Image) -> Result<Scores, String> {
        let mut scores = [0.0; DIGITS_SCORES_COUNT];
        // SAFETY: the arrays have the header's sizes, and the model touches nothing else but its context.
        check(unsafe { digits_run(self.context.as_mut_ptr(), image.as_ptr(), scores.as_mut_ptr()) })?;
        Ok(scores)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut text = String::new();
    std::io::stdin().read_to_string(&mut text)?;
    let mut numbers = text.split_whitespace();
    let mut image = [0.0; DIGITS_IMAGE_COUNT];
    for pixel in &mut image {
        *pixel = numbers.next().ok_or("expected 64 numbers")?.parse::<f32>()? / 16.0;
    }
    let scores = Classifier::new()?.run(&image)?;
    let best = (0..scores.len()).fold(0, |best, digit| if scores[digit] > scores[best] { digit } else { best });
    println!("This is a {best}");
    Ok(())
}
