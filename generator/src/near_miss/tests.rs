use super::*;

const HIGH_PRODUCT: &str = "
define i32 @f(i32 %a, i32 %b) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %p = mul nsw i64 %x, %y
  %h = lshr i64 %p, 32
  %r = trunc i64 %h to i32
  ret i32 %r
}";

#[test]
fn the_cases_beside_a_test_are_among_its_near_misses() {
    let seed = Module::parse(HIGH_PRODUCT).unwrap();
    let texts = (0..400).map(|number| {
        let mut random = fastrand::Rng::with_seed(number);
        let bytes = std::iter::repeat_with(|| random.u8(..))
            .take(256)
            .collect_vec();
        near_miss(&seed, Target::Amdgcn, &mut Unstructured::new(&bytes)).to_string()
    });
    let texts = texts.collect_vec();
    for parts in [
        &["zext i32 %a", "zext i32 %b"][..],
        &["zext i32 %a", "sext i32 %b"],
        &["sext i16 %a to i32", "lshr i32 %p, 16"],
        &["lshr <2 x i64> %p, <i64 32, i64 32>"],
        &["lshr i64 %p, 31"],
        &["mul i64 %x, %y"],
        &["store i64 %p"],
        &["i32 inreg %a"],
    ] {
        let has_all = |text: &String| parts.iter().all(|part| text.contains(part));
        assert!(texts.iter().any(has_all), "{parts:?}");
    }
}
