//! The scripted visit to the sample shop, which uses real mouse and keyboard input.

use crate::{
    base::error::Result,
    setup::browser::{Page, query},
};

pub const TASK: &str = "Buy a gooseneck kettle";
const PASSWORD: &str = "pour-over-at-93C";
pub const CARD_NUMBER: &str = "4242 4242 4242 4242";

enum Step {
    Click(&'static str),
    /// Clicks a field and types into it.
    Fill(&'static str, &'static str),
    Press(&'static str),
    Type(&'static str),
    /// Waits for an element.
    See(&'static str),
}

const STEPS: &[Step] = &[
    Step::Click("#sign-in"),
    Step::Fill("#email", "demo@shop.example"),
    Step::Fill("#password", PASSWORD),
    Step::Click("#show-password"),
    Step::Click("#login-button"),
    Step::See("#products li"),
    Step::Click("#in-stock"),
    Step::Fill("#search", "kettle"),
    Step::Click("#suggestions:not([aria-busy]) [data-product=gooseneck-kettle]"),
    Step::See("#show-all:not([hidden])"),
    Step::Click("#products [data-product=gooseneck-kettle] button"),
    Step::See("#toast:not(:empty)"),
    Step::Click("#cart-link"),
    Step::See("#lines input"),
    Step::Click("#checkout-link"),
    Step::See("#checkout #lines li"),
    Step::Fill("#name", "Demo Customer"),
    Step::Fill("#address", "1 Sample Street"),
    // Typing a letter in a closed `<select>` chooses the option that starts with it.
    Step::Press("Tab"),
    Step::Type("G"),
    Step::Fill("#card-number", CARD_NUMBER),
    Step::Fill("#expiry", "08/30"),
    Step::Fill("#cvc", "737"),
    Step::Click("#place-order"),
    Step::See("#order:not(:empty)"),
];

pub async fn walk(page: &Page) -> Result<()> {
    for step in STEPS {
        if let Step::Click(selector) | Step::Fill(selector, _) | Step::See(selector) = step {
            page.wait_for(&format!("document.readyState === 'complete' && !!{}", query(selector))).await?;
        }
        match *step {
            Step::Click(selector) => page.click(selector).await?,
            Step::Fill(selector, text) => {
                page.click(selector).await?;
                page.type_text(text).await?;
            }
            Step::Press(key) => page.press(key).await?,
            Step::Type(text) => page.type_text(text).await?,
            Step::See(_) => {}
        }
    }
    Ok(())
}
