//! Recognises cells that a spreadsheet has damaged: formula errors, and long numbers that were rounded.

/// The error names, in any language, that end with neither `!` nor `?`.
const UNMARKED: &[&str] = &[
    "#GETTING_DATA",
    "#DATEN_ABRUFEN",
    "#CHARGEMENT_DONNEES",
    "#OBTENIENDO_DATOS",
    "#NV",
    "#N/DISP",
    "#NENÍ_K_DISPOZICI",
    "#NEDOSTUPNÝ",
    "#HIÁNYZIK",
    "#YOK",
    "#FMT",
];
/// LibreOffice follows one of these with a code, as in `Err:502`.
const CODE_PREFIXES: &[&str] = &["Err", "Error", "Errore", "Erro", "Fehler", "Fout", "Błąd", "Chyba", "Ошибка"];

/// Recognises a formula error by its shape, since the names differ by language and new versions add more.
pub fn is_error(cell: &str) -> bool {
    if let Some((prefix, code)) = cell.split_once(':') {
        let code = code.trim().parse::<u16>();
        return CODE_PREFIXES.contains(&prefix.trim()) && code.is_ok_and(|code| (500..600).contains(&code));
    }
    let Some(name) = cell.strip_prefix('#') else { return false };
    // A number or a date that does not fit its column.
    let is_overflow = name.len() >= 2 && name.chars().all(|character| character == '#');
    let is_not_available =
        matches!(name.chars().collect::<Vec<_>>()[..], [a, '/', b] if a.is_uppercase() && b.is_uppercase());
    let is_marked = name.trim_start_matches(['¡', '¿']).strip_suffix(['!', '?']).is_some_and(|word| {
        let is_letter = |character: char| character.is_alphabetic() && !character.is_lowercase();
        word.starts_with(is_letter) && word.chars().all(|character| is_letter(character) || "/0_.".contains(character))
    });
    is_overflow || is_not_available || is_marked || UNMARKED.contains(&cell)
}

/// Recognises a cell like `1.23457E+11`. A spreadsheet saves a long order, phone or account number that way, and loses
/// its last digits.
pub fn is_rounded_number(cell: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let Some((mantissa, exponent)) = cell.trim_start_matches('-').split_once("E+") else { return false };
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, "0"));
    whole.len() == 1 && exponent.len() >= 2 && [whole, fraction, exponent].into_iter().all(is_digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_has_lost_its_digits_is_known() {
        let cells = ["1.23457E+11", "4,9E+12", "-1E+15", "123456789012", "12E+34", "SIZE+10", "1.5E-05"];
        assert_eq!(cells.map(is_rounded_number), [true, true, true, false, false, false, false]);
    }

    #[test]
    fn errors_are_known_in_any_language_and_values_that_look_like_them_stay() {
        let errors = "#DIV/0! #N/A #NAME? #NULL! #NUM! #REF! #VALUE! #SPILL! #CALC! #ERROR! #GETTING_DATA ######## Err:502 \
                      Fehler:522 #WERT! #NV #¡DIV/0! #¿NOMBRE? #N/D #N/D! #ДЕЛ/0! #Н/Д #DĚLENÍ_NULOU! #스필!";
        for cell in errors.split_whitespace() {
            assert!(is_error(cell), "{cell}");
        }
        for cell in
            ["", "#", "#1", "#1!", "#FF0000", "#ABC", "#urgent!", "#A/12", "N/A", "Err:7", "Room:502", "Got #N/A"]
        {
            assert!(!is_error(cell), "{cell}");
        }
    }
}
