# Turns mailglean's header into IMAP keywords at delivery. For Dovecot, name this file in `sieve_before`.
# Each label is spelt out, so that no text from a mail ever becomes a flag. Copy a rule for a label of your own.
require "imap4flags";

if header :matches "X-Mailglean-Labels" ["bill", "bill,*", "*, bill", "*, bill,*"] {
  addflag "glean-bill";
}

if header :matches "X-Mailglean-Labels" ["hotel", "hotel,*", "*, hotel", "*, hotel,*"] {
  addflag "glean-hotel";
}

if header :matches "X-Mailglean-Labels" ["travel", "travel,*", "*, travel", "*, travel,*"] {
  addflag "glean-travel";
}

if header :matches "X-Mailglean-Labels" ["order", "order,*", "*, order", "*, order,*"] {
  addflag "glean-order";
}

if header :matches "X-Mailglean-Labels" ["shipping", "shipping,*", "*, shipping", "*, shipping,*"] {
  addflag "glean-shipping";
}

if header :matches "X-Mailglean-Labels" ["event", "event,*", "*, event", "*, event,*"] {
  addflag "glean-event";
}

if header :matches "X-Mailglean-Labels" ["account", "account,*", "*, account", "*, account,*"] {
  addflag "glean-account";
}

if header :matches "X-Mailglean-Labels" ["promotion", "promotion,*", "*, promotion", "*, promotion,*"] {
  addflag "glean-promotion";
}

if header :matches "X-Mailglean-Labels" ["newsletter", "newsletter,*", "*, newsletter", "*, newsletter,*"] {
  addflag "glean-newsletter";
}

if header :matches "X-Mailglean-Labels" ["notification", "notification,*", "*, notification", "*, notification,*"] {
  addflag "glean-notification";
}

if header :matches "X-Mailglean-Labels" ["personal", "personal,*", "*, personal", "*, personal,*"] {
  addflag "glean-personal";
}

if header :matches "X-Mailglean-Labels" ["food", "food,*", "*, food", "*, food,*"] {
  addflag "glean-food";
}
