//! Browsers that Tabtrace reaches over CDP: with `connect`, and through a Selenium Grid. `scripts/bench grid` has the
//! longer cases of the Grid.

mod connect;
mod grid;
mod keyed_proxy;
