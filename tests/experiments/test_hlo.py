from experiments.gpu_inspect.hlo import Module

TEXT = """
%fused (p: f64[100]) -> f64[2] {
  %p = f64[100]{0} parameter(0)
  ROOT %s = f64[2]{0} slice(%p), slice={[0:2]}
}

%inner (a: f64[100]) -> f64[100] {
  %a = f64[100]{0} parameter(0)
  %small = f64[2]{0} fusion(%a), kind=kLoop, calls=%fused
  ROOT %whole = f64[100]{0} copy(%a)
}

%test (b: f64[100]) -> pred[] {
  ROOT %t = pred[] constant(true)
}

%outer (c: f64[100]) -> f64[100] {
  %c = f64[100]{0} parameter(0)
  ROOT %w = f64[100]{0} while(%c), condition=%test, body=%inner, x={"known_trip_count":{"n":"4"}}
}

ENTRY %main (d: f64[100]) -> f64[100] {
  %d = f64[100]{0} parameter(0)
  ROOT %v = f64[100]{0} while(%d), condition=%test, body=%outer
}
"""


def test_loops_multiply_and_only_those_of_unknown_length_wait():
    launches, moved, waits = Module(TEXT).cost()
    assert launches == {"small": 4, "whole": 4}
    assert moved == 4 * (2 * 16 + 2 * 800)
    assert waits == 2
