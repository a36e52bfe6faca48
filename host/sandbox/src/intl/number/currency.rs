//! What ICU4X knows of a currency.

use fixed_decimal::Decimal;
use icu_experimental::dimension::currency::CurrencyType;
use icu_experimental::dimension::provider::currency::extended::CurrencyExtendedDataV1;
use icu_experimental::dimension::provider::currency::fractions::CurrencyFractionsV1;
use icu_experimental::dimension::provider::currency::symbols::CurrencySymbolsV1;
use icu_experimental::provider::Baked;
use icu_locale::Locale;
use icu_plurals::PluralRules;
use serde::{Deserialize, Serialize};

use super::options::CurrencyDisplay;
use crate::intl::Result;
use crate::intl::locale::load;

/// Three capital letters. An unknown code stands for itself.
#[derive(Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct CurrencyCode(String);

impl TryFrom<String> for CurrencyCode {
    type Error = String;

    fn try_from(code: String) -> Result<Self> {
        let is_valid = code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic());
        if is_valid { Ok(Self(code.to_ascii_uppercase())) } else { Err(format!("Invalid currency code: {code}")) }
    }
}

impl CurrencyCode {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn fraction_digits(&self) -> i16 {
        let fractions = load::<CurrencyFractionsV1>(&Baked, &Locale::UNKNOWN, "").ok();
        let currency = CurrencyType::try_from_str(&self.0).ok();
        fractions.zip(currency).map_or(2, |(fractions, currency)| fractions.get().resolve(currency).digits.into())
    }

    pub fn symbol(&self, locale: &Locale, display: CurrencyDisplay) -> String {
        let find = |suffix| load::<CurrencySymbolsV1>(&Baked, locale, &format!("{}{suffix}", self.0)).ok();
        let found = match display {
            CurrencyDisplay::NarrowSymbol => find("n").or_else(|| find("")),
            CurrencyDisplay::Symbol => find(""),
            CurrencyDisplay::Code | CurrencyDisplay::Name => None,
        };
        found.map_or_else(|| self.0.clone(), |symbol| symbol.get().as_str().to_owned())
    }

    pub fn name(&self, locale: &Locale, rules: &PluralRules, amount: &Decimal) -> String {
        let names = load::<CurrencyExtendedDataV1>(&Baked, locale, &self.0);
        names.map_or_else(|_| self.0.clone(), |names| names.get().get(amount.into(), rules).to_owned())
    }
}
