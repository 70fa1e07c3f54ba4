// The Rust twin of ledger.c. A comment `@name` marks a line for the tests.
static mut LAST_SEEN: i64 = 0;

pub struct Account {
    pub balance: i64,
}

#[inline(never)]
fn record(value: i64) {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(LAST_SEEN), value) }
}

#[inline(never)]
pub fn deposit(account: &mut Account, amount: i64) { // @deposit
    record(account.balance);
    account.balance = account.balance.wrapping_add(amount);
    record(amount); // @deposit_body
    record(account.balance);
}

fn main() {
    // A call through a pointer that the optimizer cannot see keeps the calling convention.
    let call = unsafe { std::ptr::read_volatile(&(deposit as fn(&mut Account, i64))) };
    call(&mut Account { balance: 1 }, 2);
}
