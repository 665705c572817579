//! The rule table. Confidence ranks the source of a rule: 90 and up is the vendor's own documentation, 70 and 80 are
//! what third parties observed, and less is second-hand or inferred.

use tabtrace_schema::payload::AntibotState::{Challenge, Cleared, Denied, Present, Widget};

use super::{
    address::{Address, at},
    facts::Size,
    signal::{
        ElementState::{Answered, Exists, Unanswered, Visible, Waiting},
        Kind::{self, Captcha, Gate, GateAroundCaptcha},
        Rule,
        Signal::{self, Cookie, Element, Frame, Header, HeaderIs, Inline, Page, Resource, Status, Text, Title},
        Vendor,
    },
};

/// The sensor reads the text only of documents up to this size.
pub const SMALL_SIZE: Size = Size { elements: 200, characters: 4000 };
const SMALL: Signal = Page("small", SMALL_SIZE);
const BARE: Signal = Page("bare", Size { elements: 12, characters: 600 });
const BLANK: Signal = Page("blank", Size { elements: 30, characters: 0 });

const ANY_HOST: &[&str] = &[];

const CF_ERROR: Signal = Element(Exists, "#cf-error-details");
const CF_ORCHESTRATE: Address = at("chl_page", ANY_HOST, "/cdn-cgi/challenge-platform/*/*/orchestrate/chl_page/**");

const TURNSTILE_FRAME: Address = at("turnstile", &["challenges.cloudflare.com"], "/**");
const TURNSTILE_FIELD: &str = "input[name=cf-turnstile-response]";
/// A site may rename the field, but its id keeps this shape.
const TURNSTILE_FIELD_ID: &str = "input[id^=cf-chl-widget-][id$=_response]";

const GOOGLE: &[&str] = &["google.com", "recaptcha.net", "gstatic.com"];
const RECAPTCHA_BOX: Address = at("anchor", GOOGLE, "/recaptcha/*/anchor").without("size", "invisible");

const HCAPTCHA: &[&str] = &["hcaptcha.com"];
const HCAPTCHA_BOX: Address = at("checkbox", HCAPTCHA, "/**").with("frame", "checkbox").without("size", "invisible");

const DATADOME: &[&str] = &["captcha-delivery.com"];
const DATADOME_LOADER: Signal = Resource(at("captcha-delivery.com", DATADOME, "/**"));

const PX: &[&str] = &["px-cloud.net", "px-cdn.net", "perimeterx.net"];
const PX_CAPTCHA: Address = at("captcha.js", &["captcha.px-cdn.net", "captcha.px-cloud.net"], "/**");

const AKAMAI_CHALLENGE: Address = at("cp_challenge", ANY_HOST, "/_sec/cp_challenge/**");
const INCAPSULA: Address = at("_Incapsula_Resource", ANY_HOST, "/_Incapsula_Resource");
const AWS_SCRIPT: Signal = Resource(at("awswaf.com", &["awswaf.com"], "/**"));
const ARKOSE: &[&str] = &["arkoselabs.com", "funcaptcha.com"];
const KASADA_IPS: Signal = Resource(at("ips.js", ANY_HOST, "/<uuid>/<uuid>/ips.js"));

#[rustfmt::skip]
pub static VENDORS: &[Vendor] = &[
    // `server: cloudflare` and `cf-ray` only mean the CDN.
    Vendor { name: "cloudflare_interstitial", kind: Gate, fields: &[], rules: &[
        Rule(Present, 90, &[Cookie("cf_clearance")]),
        Rule(Present, 50, &[Cookie("__cf_bm")]),
        Rule(Present, 90, &[Resource(at("challenge-platform", ANY_HOST, "/cdn-cgi/challenge-platform/scripts/**"))]),
        Rule(Present, 70, &[Resource(at("challenge-platform", ANY_HOST, "/cdn-cgi/challenge-platform/*/*/scripts/**"))]),
        Rule(Challenge, 99, &[HeaderIs("cf-mitigated", "challenge")]),
        Rule(Challenge, 80, &[Resource(CF_ORCHESTRATE)]),
        Rule(Challenge, 80, &[Inline("_cf_chl_opt"), SMALL]),
        Rule(Challenge, 70, &[Element(Exists, "#challenge-form"), Title("Just a moment...")]),
        Rule(Challenge, 70, &[Element(Exists, "#challenge-running"), Title("Just a moment...")]),
        Rule(Challenge, 70, &[Element(Exists, "#challenge-stage"), Title("Just a moment...")]),
        // Cloudflare uses the same container to report an origin server that is down.
        Rule(Denied, 80, &[CF_ERROR, Element(Exists, "[data-translate=block_headline]")]),
        Rule(Denied, 80, &[CF_ERROR, Title("Attention Required! | Cloudflare")]),
        Rule(Denied, 80, &[CF_ERROR, Title("Attention Required!")]),
        Rule(Denied, 70, &[CF_ERROR, Text("Error 1006")]),
        Rule(Denied, 70, &[CF_ERROR, Text("Error 1009")]),
        Rule(Denied, 70, &[CF_ERROR, Text("Error 1010")]),
        Rule(Denied, 70, &[CF_ERROR, Text("Error 1015")]),
        Rule(Denied, 70, &[CF_ERROR, Text("Error 1020")]),
    ] },
    Vendor { name: "cloudflare_turnstile", kind: Captcha, fields: &[TURNSTILE_FIELD, TURNSTILE_FIELD_ID], rules: &[
        Rule(Present, 80, &[Resource(at("turnstile", &["challenges.cloudflare.com"], "/turnstile/**"))]),
        Rule(Present, 80, &[Element(Exists, ".cf-turnstile")]),
        Rule(Present, 70, &[Element(Exists, TURNSTILE_FIELD)]),
        Rule(Present, 70, &[Frame(Exists, TURNSTILE_FRAME)]),
        Rule(Widget, 70, &[Frame(Waiting, TURNSTILE_FRAME)]),
        Rule(Widget, 60, &[Element(Waiting, TURNSTILE_FIELD)]),
        Rule(Cleared, 70, &[Element(Answered, TURNSTILE_FIELD)]),
        Rule(Cleared, 70, &[Frame(Answered, TURNSTILE_FRAME)]),
    ] },
    // reCAPTCHA's response field and class prove nothing, because hCaptcha and Turnstile imitate both.
    Vendor { name: "recaptcha", kind: Captcha, fields: &["textarea[name=g-recaptcha-response]"], rules: &[
        Rule(Present, 90, &[Resource(at("recaptcha", GOOGLE, "/recaptcha/**"))]),
        Rule(Present, 70, &[Frame(Exists, at("recaptcha", GOOGLE, "/recaptcha/**"))]),
        Rule(Present, 70, &[Element(Exists, ".grecaptcha-badge")]),
        Rule(Present, 50, &[Cookie("_GRECAPTCHA")]),
        Rule(Widget, 70, &[Frame(Unanswered, RECAPTCHA_BOX)]),
        Rule(Challenge, 80, &[Frame(Visible, at("bframe", GOOGLE, "/recaptcha/*/bframe"))]),
        Rule(Cleared, 70, &[Frame(Answered, RECAPTCHA_BOX)]),
    ] },
    Vendor { name: "hcaptcha", kind: Captcha, fields: &["textarea[name=h-captcha-response]"], rules: &[
        Rule(Present, 80, &[Resource(at("api.js", HCAPTCHA, "/1/api.js"))]),
        Rule(Present, 70, &[Element(Exists, ".h-captcha")]),
        Rule(Present, 70, &[Element(Exists, "textarea[name=h-captcha-response]")]),
        Rule(Present, 70, &[Frame(Exists, at("hcaptcha", HCAPTCHA, "/captcha/**"))]),
        Rule(Widget, 70, &[Frame(Unanswered, HCAPTCHA_BOX)]),
        Rule(Challenge, 80, &[Frame(Visible, at("challenge", HCAPTCHA, "/**").with("frame", "challenge"))]),
        Rule(Cleared, 70, &[Frame(Answered, HCAPTCHA_BOX)]),
    ] },
    Vendor { name: "datadome", kind: Gate, fields: &[], rules: &[
        Rule(Present, 90, &[Cookie("datadome")]),
        Rule(Present, 80, &[Resource(at("datadome.co", &["js.datadome.co", "api-js.datadome.co"], "/**"))]),
        Rule(Present, 70, &[Header("x-datadome")]),
        Rule(Challenge, 80, &[Header("x-dd-b"), Status(403)]),
        Rule(Challenge, 80, &[Inline("var dd"), DATADOME_LOADER, SMALL]),
        Rule(Challenge, 80, &[Frame(Visible, at("captcha", DATADOME, "/captcha/**"))]),
        Rule(Challenge, 80, &[Frame(Visible, at("interstitial", DATADOME, "/interstitial/**"))]),
        Rule(Denied, 70, &[Frame(Visible, at("ban", DATADOME, "/**").with("t", "bv"))]),
    ] },
    Vendor { name: "perimeterx", kind: Gate, fields: &[], rules: &[
        Rule(Present, 70, &[Cookie("_px2")]),
        Rule(Present, 70, &[Cookie("_px3")]),
        Rule(Present, 70, &[Cookie("_pxhd")]),
        Rule(Present, 70, &[Cookie("_pxvid")]),
        Rule(Present, 70, &[Cookie("_pxde")]),
        Rule(Present, 70, &[Cookie("pxcts")]),
        Rule(Present, 70, &[Resource(at("perimeterx", PX, "/**"))]),
        Rule(Present, 70, &[Inline("_pxAppId")]),
        Rule(Challenge, 80, &[HeaderIs("x-px-blocked", "1"), Status(403)]),
        Rule(Challenge, 80, &[Element(Visible, "#px-captcha")]),
        Rule(Challenge, 70, &[Element(Visible, "iframe#px-captcha-modal")]),
        // The script stays in a usable page after its puzzle has gone.
        Rule(Challenge, 70, &[Resource(PX_CAPTCHA), BLANK]),
        Rule(Challenge, 70, &[Resource(at("captcha.js", ANY_HOST, "/*/captcha/captcha.js")), Inline("_pxAppId"), BLANK]),
    ] },
    // `server: AkamaiGHost` only means the CDN.
    Vendor { name: "akamai", kind: Gate, fields: &[], rules: &[
        Rule(Present, 70, &[Cookie("_abck")]),
        Rule(Present, 70, &[Cookie("bm_sz")]),
        Rule(Present, 70, &[Cookie("ak_bmsc")]),
        Rule(Present, 70, &[Cookie("bm_sv")]),
        Rule(Present, 70, &[Cookie("bm_mi")]),
        Rule(Present, 70, &[Cookie("sbsd")]),
        Rule(Present, 70, &[Resource(at("akam", ANY_HOST, "/akam/<number>/**"))]),
        Rule(Challenge, 70, &[Element(Visible, "#sec-if-cpt-container")]),
        Rule(Challenge, 70, &[Element(Exists, "#sec-if-cpt-container"), BLANK]),
        Rule(Challenge, 70, &[Element(Visible, "#sec-cpt-if")]),
        Rule(Challenge, 70, &[Frame(Visible, AKAMAI_CHALLENGE)]),
        Rule(Challenge, 60, &[Resource(AKAMAI_CHALLENGE), BLANK]),
        Rule(Denied, 70, &[Title("Access Denied"), Text("errors.edgesuite.net"), BARE]),
    ] },
    Vendor { name: "imperva", kind: GateAroundCaptcha, fields: &[], rules: &[
        Rule(Present, 70, &[Header("x-iinfo")]),
        Rule(Present, 70, &[HeaderIs("x-cdn", "Incapsula")]),
        Rule(Present, 70, &[Cookie("visid_incap_*")]),
        Rule(Present, 70, &[Cookie("incap_ses_*")]),
        Rule(Present, 70, &[Cookie("reese84")]),
        Rule(Present, 70, &[Resource(INCAPSULA)]),
        Rule(Challenge, 50, &[Title("Pardon Our Interruption"), Resource(INCAPSULA), SMALL]),
        Rule(Challenge, 50, &[Title("Pardon Our Interruption"), Cookie("incap_ses_*"), SMALL]),
        Rule(Challenge, 50, &[Title("Pardon Our Interruption"), Cookie("reese84"), SMALL]),
        Rule(Denied, 60, &[Element(Visible, "iframe#main-iframe"), Frame(Visible, INCAPSULA)]),
        Rule(Denied, 50, &[Text("Incapsula incident ID"), Resource(INCAPSULA), BARE]),
    ] },
    // A denial by AWS WAF is a plain 403, with nothing to recognise it by.
    Vendor { name: "aws_waf", kind: Gate, fields: &[], rules: &[
        Rule(Present, 70, &[Cookie("aws-waf-token")]),
        Rule(Present, 70, &[AWS_SCRIPT]),
        Rule(Challenge, 99, &[HeaderIs("x-amzn-waf-action", "challenge"), Status(202)]),
        Rule(Challenge, 99, &[HeaderIs("x-amzn-waf-action", "captcha"), Status(405)]),
        Rule(Challenge, 80, &[Inline("gokuProps"), AWS_SCRIPT, SMALL]),
        Rule(Challenge, 70, &[Element(Visible, "awswaf-captcha")]),
        Rule(Challenge, 60, &[Element(Visible, "#captcha-container"), AWS_SCRIPT]),
    ] },
    Vendor { name: "arkose", kind: Captcha, fields: &[], rules: &[
        Rule(Present, 70, &[Resource(at("api.js", ARKOSE, "/v2/*/api.js"))]),
        Rule(Present, 70, &[Resource(at("funcaptcha", ARKOSE, "/fc/**"))]),
        Rule(Present, 70, &[Frame(Exists, at("enforcement", ARKOSE, "/**"))]),
        Rule(Present, 60, &[Element(Exists, "#FunCaptcha")]),
        Rule(Challenge, 60, &[Frame(Visible, at("enforcement", ARKOSE, "/**"))]),
    ] },
    Vendor { name: "kasada", kind: Gate, fields: &[], rules: &[
        Rule(Present, 70, &[Header("x-kpsdk-*")]),
        Rule(Present, 70, &[Resource(at("p.js", ANY_HOST, "/<uuid>/<uuid>/p.js"))]),
        Rule(Present, 70, &[KASADA_IPS]),
        Rule(Challenge, 80, &[Header("x-kpsdk-*"), Status(429)]),
        Rule(Challenge, 70, &[KASADA_IPS, BLANK]),
    ] },
    Vendor { name: "geetest", kind: Captcha, fields: &[], rules: &[
        Rule(Present, 90, &[Resource(at("gt4.js", &["static.geetest.com"], "/v4/gt4.js"))]),
        Rule(Present, 70, &[Resource(at("geetest", &["geetest.com", "geevisit.com", "gsensebot.com"], "/**"))]),
        Rule(Present, 70, &[Inline("initGeetest")]),
        Rule(Present, 70, &[Element(Exists, ".geetest_holder")]),
        Rule(Present, 70, &[Element(Exists, ".geetest_captcha")]),
        Rule(Challenge, 50, &[Element(Visible, ".geetest_box")]),
        Rule(Challenge, 40, &[Element(Visible, ".geetest_panel_box")]),
    ] },
];

pub fn kind_of(vendor: &str) -> Option<Kind> {
    VENDORS.iter().find(|row| row.name == vendor).map(|row| row.kind)
}

impl Vendor {
    pub fn signals(&self) -> impl Iterator<Item = &'static Signal> + use<> {
        self.rules.iter().flat_map(|rule| rule.2)
    }
}
