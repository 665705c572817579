//! Paints into one block of 8 by 8 samples, which a JPEG holds as 64 cosine coefficients. See T.81, A.3.

use std::{array, f32::consts::PI, sync::LazyLock};

/// The quantized coefficients, in the zigzag order of the file.
pub type Coefficients = [i32; 64];

/// A set of a block's samples. Bit `8 * row + column` stands for each.
pub type SampleSet = u64;

/// The greatest coefficient that a baseline JPEG can hold.
const MAX_COEFFICIENT: f32 = 1023.0;

/// For each coefficient in the file's order, its place in the block, counted row by row.
static ZIGZAG: LazyLock<[usize; 64]> = LazyLock::new(|| {
    let diagonal = |sum: usize| {
        let steps = (0..=sum).map(move |step| if sum % 2 == 1 { (step, sum - step) } else { (sum - step, step) });
        steps.filter(|&(row, column)| row < 8 && column < 8).map(|(row, column)| 8 * row + column)
    };
    let mut places = (0..15).flat_map(diagonal);
    array::from_fn(|_| places.next().unwrap_or_default())
});

/// The weight of each sample in each frequency, at `8 * frequency + sample`.
static COSINES: LazyLock<[f32; 64]> = LazyLock::new(|| {
    array::from_fn(|at| match (at / 8, at % 8) {
        (0, _) => 0.125_f32.sqrt(),
        (frequency, sample) => 0.5 * (((2 * sample + 1) * frequency) as f32 * PI / 16.0).cos(),
    })
});

/// Sets the `covered` samples to `level`, which is counted from the middle of the range.
pub fn paint(block: &mut Coefficients, quantization: &[u8; 64], covered: SampleSet, level: f32) {
    let mut frequencies = [0.0; 64];
    if covered == SampleSet::MAX {
        frequencies[0] = 8.0 * level;
    } else {
        for (at, &place) in ZIGZAG.iter().enumerate() {
            frequencies[place] = block[at] as f32 * f32::from(quantization[at]);
        }
        let mut samples = transform(&frequencies, [1, 8]);
        for (at, sample) in samples.iter_mut().enumerate() {
            *sample = if covered >> at & 1 == 1 { level } else { sample.clamp(-128.0, 127.0) };
        }
        frequencies = transform(&samples, [8, 1]);
    }
    for (at, &place) in ZIGZAG.iter().enumerate() {
        block[at] =
            (frequencies[place] / f32::from(quantization[at])).round().clamp(-MAX_COEFFICIENT, MAX_COEFFICIENT) as i32;
    }
}

/// Applies the cosine transform to the rows and then to the columns. The steps through [`COSINES`] for the output and
/// for the input give the direction: `[8, 1]` leads to frequencies, and `[1, 8]` back to samples.
fn transform(values: &[f32; 64], [output_step, input_step]: [usize; 2]) -> [f32; 64] {
    let cosines = &*COSINES;
    let transform_rows_and_transpose = |values: &[f32; 64]| {
        let mut result = [0.0; 64];
        for at in 0..512 {
            let (output, row, input) = (at / 64, at / 8 % 8, at % 8);
            result[8 * output + row] += values[8 * row + input] * cosines[output * output_step + input * input_step];
        }
        result
    };
    transform_rows_and_transpose(&transform_rows_and_transpose(values))
}
