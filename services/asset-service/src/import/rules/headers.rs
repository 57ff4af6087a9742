//! The headers that IT tools give their columns.

use sheet::{Column, Form, Header, Layout, PersonColumns};

/// Each field, with the other headers that Snipe-IT, Intune and Jamf give it, in English and
/// German.
#[rustfmt::skip]
const COLUMNS: &[Column] = &[
    Column { field: "tag", aliases: &[
        "assettag", "assettagid", "assetnumber", "assetno", "tagnumber", "tagno", "inventorynumber",
        "inventoryno", "inventarnummer", "inventarnr", "assetid",
    ] },
    Column { field: "itemName", aliases: &["assetname"] },
    Column { field: "name", aliases: &["bezeichnung"] },
    Column { field: "deviceName", aliases: &[
        "computername", "mobiledevicename", "hostname", "gerätename",
    ] },
    Column { field: "model", aliases: &["modelname", "assetmodel", "devicemodel", "modell"] },
    Column { field: "category", aliases: &[
        "assetcategory", "categoryname", "devicecategory", "kategorie", "assettype", "devicetype",
        "type",
    ] },
    Column { field: "serial", aliases: &[
        "serialnumber", "serialno", "serialnum", "seriennummer", "sn", "servicetag",
    ] },
    Column { field: "purchaseDate", aliases: &[
        "purchased", "datepurchased", "dateofpurchase", "purchasedon", "podate", "kaufdatum",
    ] },
    Column { field: "location", aliases: &[
        "locationname", "currentlocation", "standort", "building",
    ] },
    Column { field: "status", aliases: &["statuslabel", "assetstatus"] },
    Column { field: "holderId", aliases: &["checkedouttoemail", "holder", "email"] },
    Column { field: "holderName", aliases: &[
        "assignedto", "checkedouttofullname", "checkedoutto", "checkedout", "fullname",
    ] },
    Column { field: "holderUsername", aliases: &["checkedouttousername", "username"] },
    Column { field: "holderEmail", aliases: &[
        "primaryuseremailaddress", "primaryuseremail", "assignedtoemail", "useremail",
        "employeeemail", "workemail", "emailaddress", "primaryuserupn", "userprincipalname", "upn",
    ] },
    Column { field: "holderNumber", aliases: &[
        "employeenumber", "employeeno", "employeenum", "employeeid", "checkedouttoemployeenumber",
        "empid", "staffid", "staffnumber", "staffno", "personalnummer", "assignedtoemployeeid",
        "assignedtoemployeenumber", "assignedtoid",
    ] },
    Column { field: "holderFullName", aliases: &[
        "primaryuserdisplayname", "userdisplayname", "assigneduser", "assignee", "employeename",
        "issuedto", "primaryuser", "zugewiesenan",
    ] },
    Column { field: "holderFirstName", aliases: &[
        "checkedouttofirstname", "assignedtofirstname", "assigneefirstname", "userfirstname",
        "primaryuserfirstname", "employeefirstname", "ownerfirstname", "issuedtofirstname",
        "firstname", "givenname", "forename", "vorname", "assignedtofirst", "checkedouttofirst",
        "issuedtofirst", "holderfirst",
    ] },
    Column { field: "holderLastName", aliases: &[
        "checkedouttolastname", "assignedtolastname", "assigneelastname", "userlastname",
        "primaryuserlastname", "employeelastname", "ownerlastname", "issuedtolastname", "lastname",
        "surname", "familyname", "nachname", "assignedtolast", "checkedouttolast", "issuedtolast",
        "holderlast",
    ] },
    Column { field: "personName", aliases: &[] },
    Column { field: "owner", aliases: &[
        "user", "employee", "usedby", "custodian", "mitarbeiter", "benutzer", "owner",
    ] },
    Column { field: "checkoutType", aliases: &["checkedouttotype", "assignedtype"] },
    Column { field: "checkoutLocation", aliases: &["checkedouttolocation"] },
    Column { field: "assignedOn", aliases: &[
        "checkoutdate", "lastcheckout", "lastcheckoutdate", "checkedouton", "assigneddate",
        "dateassigned", "assignmentdate", "issuedon", "ausgabedatum",
    ] },
    Column { field: "dueOn", aliases: &[
        "expectedcheckin", "expectedcheckindate", "duedate", "dueback", "expectedreturndate",
    ] },
    Column { field: "agreedDueOn", aliases: &[] },
];

/// The fields that name the holder. The most exact comes first.
pub const HOLDER_FIELDS: &[&str] = &[
    "holderId",
    "holderName",
    "holderUsername",
    "holderEmail",
    "holderNumber",
    "holderFullName",
    "personName",
    "owner",
];

pub const HOLDER: PersonColumns = PersonColumns {
    name: "holder",
    fields: HOLDER_FIELDS,
    pair: ["holderFirstName", "holderLastName"],
    header_words: &[
        "user",
        "employee",
        "holder",
        "assignedto",
        "staff",
        "person",
        "responsible",
        "mail",
        "heldby",
    ],
};

/// These columns may hold something other than a person.
pub const VAGUE_HOLDER_FIELDS: [&str; 2] = ["personName", "owner"];

/// The first of these that the file has gives the asset's name.
pub const NAME_FIELDS: &[&str] = &["itemName", "name", "deviceName", "model"];

pub const FORM: Form = Form {
    layout: Layout {
        columns: COLUMNS,
        keys: &["tag"],
        dates: &["purchaseDate", "assignedOn", "dueOn", "agreedDueOn"],
    },
    groups: &[("name", NAME_FIELDS), ("holder", HOLDER_FIELDS)],
    contextual_headers: &[
        ["name", "itemname", "personname"],
        ["name", "assetname", "personname"],
        ["type", "checkedout", "checkouttype"],
    ],
    has_custom_fields: true,
};

/// Beside any other column for the holder, `Owner` is whoever paid for the asset.
pub fn is_owner_ignored(header: &Header) -> bool {
    let has_other_column = HOLDER_FIELDS
        .iter()
        .any(|field| *field != "owner" && header.has(field));
    has_other_column || HOLDER.reads_pair(header)
}

/// The fields whose columns give way to others in this file.
pub fn ignored_fields(header: &Header) -> Vec<&'static str> {
    let name_fields = NAME_FIELDS.iter().filter(|field| header.has(field));
    let mut ignored: Vec<_> = name_fields.skip(1).copied().collect();

    if is_owner_ignored(header) {
        ignored.push("owner");
    }
    if !HOLDER.reads_pair(header) {
        ignored.extend(HOLDER.pair);
    }
    ignored
}
