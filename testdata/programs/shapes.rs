mod geometry {
    #[inline(never)]
    pub fn area(width: u64, height: u64) -> u64 { // @area
        let product = width.wrapping_mul(height); // @area_body
        product
    }
}

pub fn entry(side: u64) -> u64 {
    geometry::area(side, side)
}

fn main() {
    entry(3);
}
